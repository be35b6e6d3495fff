// Package defaults runs real tools as a model would, with no option set.
package defaults
