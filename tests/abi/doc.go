// Package abi tests the built library through its C ABI, and pins that ABI.
package abi
