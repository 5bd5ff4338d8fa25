// Package web holds the JavaScript SDK and the pages, which are served as they are.
package web

import "embed"

// Files has the SDK and the play page.
//
//go:embed sdk play
var Files embed.FS

// Dashboard is apart from Files, because it is served only to those who may see it.
//
//go:embed dashboard play/dom.js play/icon.svg
var Dashboard embed.FS
