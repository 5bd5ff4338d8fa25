// Package pb holds the stored formats and the private messages between services.
package pb
