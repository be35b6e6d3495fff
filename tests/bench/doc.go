// Package bench times pinfold beside its peers, in one run. `make bench` runs
// it, and docs/performance.md has the method.
package bench
