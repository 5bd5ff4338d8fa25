module bare

go 1.26.0

require (
	golang.org/x/crypto v0.60.0
	golang.org/x/net v0.64.0
)

require golang.org/x/sys v0.50.0 // indirect
