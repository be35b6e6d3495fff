//go:build !unix

package codecache

// isPrivate relies on the access list that a folder inherits on Windows, which
// under %LocalAppData% admits only the user and the administrators.
func isPrivate(_, _ string) bool { return true }
