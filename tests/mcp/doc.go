// Package mcp tests pinfold mcp, with the official clients and with raw lines.
package mcp
