package fulldisk

const canFailWrites = false

func failWrites(bool) error { return nil }
