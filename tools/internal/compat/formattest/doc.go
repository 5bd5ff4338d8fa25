// Package formattest holds samples of what each release stored and of what its clients sent, and
// tests that today's code reads them whole. A folder of testdata never changes once it is released,
// except for source, from which new samples are made. See docs/compatibility.md.
package formattest
