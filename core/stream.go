package core

import (
	"github.com/pinfold-dev/pinfold/internal/output/capture"
	"github.com/pinfold-dev/pinfold/internal/output/text"
)

var keeps = map[Truncation]capture.Keep{HeadTail: capture.HeadTail, Head: capture.Head, Tail: capture.Tail}

// stream takes one pipe's bytes to all the places that want them. One goroutine
// uses it at a time.
type stream struct {
	job      *Job
	fd       int
	total    int64
	captured *capture.Buffer
	// forResult is nil when capture can take the bytes as they are, which
	// spares decoding what will be cut. forReaders is nil when nobody reads
	// text while the job runs. They may be the same.
	forResult, forReaders *text.Stream
	live                  *liveStream
	overflowed            bool
}

func newStream(j *Job, fd int) *stream {
	spec, binary := j.spec, j.spec.Encoding == rawEncoding
	s := &stream{job: j, fd: fd, live: j.live.stream(fd)}
	encoding, _ := spec.textEncoding() // checked before the launch
	// What will never be cut is best decoded while the command still runs.
	keepsAll := *spec.MaxOutputBytes == NoLimit && *spec.MaxOutputLines == NoLimit && !binary
	if *spec.Clean || !encoding.IsUTF8() || keepsAll {
		s.forResult = text.NewStream(encoding, *spec.Clean)
	}
	s.captured = capture.New(capture.Limits{
		Bytes: *spec.MaxOutputBytes, Lines: *spec.MaxOutputLines, Keep: keeps[spec.Truncate],
		Binary: binary, Valid: s.forResult != nil,
	})
	if s.inRing() && !binary || s.live != nil && spec.LiveFormat != LiveBytes {
		if s.forReaders = s.forResult; s.forResult == nil || *spec.Clean {
			s.forReaders = text.NewLiveStream(encoding, *spec.Clean)
		}
	}
	return s
}

func (s *stream) isStandard() bool { return s.fd <= 2 }

func (s *stream) inRing() bool { return s.job.ring != nil && s.isStandard() }

func (s *stream) copyAll() {
	s.job.process.Output(s.fd).Copy(s.accept)
	s.end()
}

func (s *stream) accept(raw []byte) {
	s.total += int64(len(raw))
	s.job.idle.touch()
	if s.job.spill != nil && s.isStandard() {
		s.job.spill.Write(raw)
	}
	s.deliver(raw, func(t *text.Stream) []byte { return t.Convert(raw) })
}

func (s *stream) end() {
	s.deliver(nil, (*text.Stream).Flush)
	if s.live != nil {
		s.live.end()
	}
}

// deliver hands on raw, or what convert makes of it where text is wanted.
func (s *stream) deliver(raw []byte, convert func(*text.Stream) []byte) {
	forResult := raw
	if s.forResult != nil {
		forResult = convert(s.forResult)
	}
	s.captured.Write(forResult)
	if s.job.spec.OnOverflow == OverflowStop && !s.overflowed && s.captured.Overflowed() {
		s.overflowed = true
		s.job.stop(OutputLimit)
	}

	forReaders := forResult
	if s.forReaders != nil && s.forReaders != s.forResult {
		forReaders = convert(s.forReaders)
	}
	textUnless := func(wantsRaw bool) []byte {
		if wantsRaw {
			return raw
		}
		return forReaders
	}
	if s.inRing() && *s.job.spec.Clean {
		s.job.ring.appendCleaned(s.fd, forReaders, s.forReaders.Unfinished())
	} else if s.inRing() {
		s.job.ring.append(s.fd, textUnless(s.job.ring.binary))
	}
	// Last, since it may wait for the reader.
	if s.live != nil {
		s.live.push(textUnless(s.job.spec.LiveFormat == LiveBytes))
	}
}

// output ends the capture. An output that is no pipe, a nil stream, is empty.
func (s *stream) output() Output {
	if s == nil {
		return Output{}
	}
	out := Output{Bytes: s.total, Lines: s.captured.Lines()}
	out.Data, out.Truncated = s.captured.Finish()
	s.captured, s.forResult, s.forReaders = nil, nil, nil
	return out
}
