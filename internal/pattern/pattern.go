// Package pattern bounds the work of a regular expression, which is at worst
// its compiled size times the length of the text.
package pattern

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"time"
)

const (
	maxText         = 4 << 10
	maxInstructions = 8192
	maxGroups       = 32

	// quickSteps lets an everyday pattern cross 1 MiB by regexp's faster ways,
	// which can't be interrupted.
	quickSteps = 32 << 20
	// A longer search gets leastTime even if its context is done, since a wait
	// with no time still looks, and mostTime even if it never is.
	leastTime = 200 * time.Millisecond
	mostTime  = 10 * time.Second
)

// ErrSlow, like the errors of Compile, reads on from the word "pattern".
var ErrSlow = errors.New("is too slow: one search of the output took over 10 s")

// Compile makes ^ and $ those of a line, since output is lines.
func Compile(text string) (*regexp.Regexp, error) {
	if len(text) > maxText {
		return nil, errors.New("is over the size limit of 4 KiB")
	}
	text = "(?m)" + text
	switch tree, err := syntax.Parse(text, syntax.Perl); {
	case err != nil:
		return nil, fmt.Errorf("is not in RE2 syntax: %w", err)
	case tree.MaxCap() > maxGroups:
		return nil, fmt.Errorf("is over the limit of %d groups; (?:…) is not counted", maxGroups)
	case instructions(tree) > maxInstructions:
		return nil, fmt.Errorf("is over the size limit of %d instructions, with each {n} written out", maxInstructions)
	}
	return regexp.Compile(text)
}

// instructions estimates the compiled size, without the memory that compiling takes.
func instructions(tree *syntax.Regexp) int64 {
	size := int64(1)
	for _, part := range tree.Sub {
		size += instructions(part)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return int64(len(tree.Rune))
	case syntax.OpRepeat:
		return (size-1)*int64(max(1, tree.Min, tree.Max)) + int64(max(1, tree.Max-tree.Min))
	}
	return size
}

// Finder gives a FindSubmatchIndex that ends soon after ctx does.
func Finder(ctx context.Context, pattern *regexp.Regexp) func(text []byte) ([]int, error) {
	size := int64(maxInstructions)
	if tree, err := syntax.Parse(pattern.String(), syntax.Perl); err == nil {
		size = instructions(tree)
	}
	prefix, _ := pattern.LiteralPrefix()
	return func(text []byte) ([]int, error) {
		if size*int64(len(text)) <= quickSteps {
			return pattern.FindSubmatchIndex(text), nil
		}
		if !bytes.Contains(text, []byte(prefix)) {
			return nil, nil
		}
		reader := &watchedReader{ctx: ctx, text: bytes.NewReader(text), start: time.Now()}
		bounds := pattern.FindReaderSubmatchIndex(reader)
		if reader.err != nil {
			return nil, reader.err // regexp took it for the end of the text, where $ matches
		}
		return bounds, nil
	}
}

// watchedReader hands out the text in slices, and looks up between them. The
// search stays one search, so no match is cut at a slice's edge.
type watchedReader struct {
	ctx   context.Context
	text  *bytes.Reader
	start time.Time
	runes int
	err   error
}

func (r *watchedReader) ReadRune() (rune, int, error) {
	const slice = 256
	if r.runes++; r.runes%slice == 0 {
		if took := time.Since(r.start); took > mostTime {
			r.err = ErrSlow
		} else if took > leastTime {
			r.err = r.ctx.Err()
		}
	}
	if r.err != nil {
		return 0, 0, io.EOF
	}
	return r.text.ReadRune()
}
