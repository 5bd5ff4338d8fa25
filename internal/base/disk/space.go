package disk

// Space is the size of a file system, in bytes.
type Space struct {
	// Free is what this user may still write.
	Free, Total int64
}
