// Package windows tests what only a Windows host can show: consoles, handles,
// nested jobs and the quoting for each kind of program. wine.sh runs it on Linux.
package windows
