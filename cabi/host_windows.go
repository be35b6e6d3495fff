package main

// void pinfold_glue_restore_host(void);
import "C"

// The Go runtime turns off error dialogs, crash reports and priority boosts for
// the whole process, which the host and its own children would see.
func init() { C.pinfold_glue_restore_host() }
