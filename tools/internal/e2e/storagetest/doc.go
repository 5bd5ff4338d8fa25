// Package storagetest tests what services do when their store is of another format, or is lost under them.
package storagetest
