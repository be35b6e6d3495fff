// Package version holds the one copy of pinfold's version. The Makefile and
// the packages read it from this file.
package version

// Number is the release. A host refuses a keeper that has another. It is a
// variable so that a test can link such a keeper.
var Number = "0.2.0"
