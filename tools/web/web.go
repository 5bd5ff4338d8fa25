// Package web holds the JavaScript SDK and the pages, which are served as they are.
package web

import "embed"

// Files has a folder for the SDK and one for each page.
//
//go:embed sdk play
var Files embed.FS
