//go:build linux || darwin

package sandbox

// Writable lists the trees in which its jobs, or those of a sandbox that it tightens,
// can make links. Their own paths have none. It accepts nil.
func (s *Sandbox) Writable() (trees []string) {
	if s == nil {
		return nil
	}
	for p := s.policy; p != nil; p = p.outer {
		trees = append(append(trees, p.write...), p.private...)
	}
	return append(trees, s.alsoWritable()...)
}
