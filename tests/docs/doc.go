// Package docs holds the manual to the product: its examples run, its links
// lead somewhere, and its list of calls that can end a process is complete.
package docs
