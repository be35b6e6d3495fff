package engine

import (
	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/output"
	"github.com/pinfold-dev/pinfold/internal/output/capture"
	"github.com/pinfold-dev/pinfold/internal/output/text"
)

// form is what a lane holds of a stream.
type form int

const (
	raw form = iota
	decoded
	cleaned
	forms
)

// stream takes one pipe's bytes to the result and the log. One goroutine uses it at a time.
type stream struct {
	job      *Job
	fd       int
	encoding text.Encoding
	total    int64

	// captured is nil once the result has it. forResult is nil when capture can
	// take the bytes as they are, which spares decoding what will be cut.
	captured   *capture.Buffer
	forResult  *text.Stream
	overflowed bool

	// counted is the lane that cursors reach. A reader that wants another form has a lane in others.
	counted     *output.Lane
	countedForm form
	others      [forms]*output.Lane
	converters  [forms]*text.Stream
}

func newStream(j *Job, fd int, encoding text.Encoding) *stream {
	spec, binary := j.spec, j.log.Binary
	s := &stream{job: j, fd: fd, encoding: encoding}
	// What will never be cut is best decoded while the command still runs.
	keepsAll := *spec.MaxOutputBytes == api.NoLimit && *spec.MaxOutputLines == api.NoLimit && !binary
	if *spec.Clean || !encoding.IsUTF8() || keepsAll {
		s.forResult = text.NewStream(encoding, *spec.Clean)
	}
	limits := capture.Limits{Bytes: *spec.MaxOutputBytes, Lines: *spec.MaxOutputLines, Binary: binary, Valid: s.forResult != nil}
	switch spec.Truncate {
	case api.Head:
		limits.Keep = capture.Head
	case api.Tail:
		limits.Keep = capture.Tail
	}
	s.captured = capture.New(limits)
	if s.isStandard() {
		if s.counted = j.log.NewLane(fd, true); !binary {
			s.countedForm = s.textForm()
		}
	}
	return s
}

func (s *stream) isStandard() bool { return s.fd <= 2 }

func (s *stream) textForm() form {
	if *s.job.spec.Clean {
		return cleaned
	}
	return decoded
}

// lane gives one for a reader. The counted lane won't do for cleaned text, since
// what it holds of an unfinished line depends on when it was read.
func (s *stream) lane(f form) *output.Lane {
	if s.counted != nil && f == s.countedForm && f != cleaned {
		return s.counted
	}
	if s.others[f] == nil {
		s.others[f] = s.job.log.NewLane(s.fd, false)
	}
	return s.others[f]
}

func (j *Job) liveLane(fd int) *output.Lane {
	switch s := j.streams[fd]; {
	case s == nil:
		empty := j.log.NewLane(fd, false)
		empty.End()
		return empty
	case j.spec.LiveFormat == api.LiveBytes:
		return s.lane(raw)
	default:
		return s.lane(s.textForm())
	}
}

// copy ends the stream too if it comes to its end of file, and not to a finish.
func (s *stream) copy() {
	s.job.process.Output(s.fd).Copy(s.accept)
	if !s.job.reported.Load() {
		s.end()
	}
}

func (s *stream) accept(data []byte) {
	s.total += int64(len(data))
	s.job.idle.touch()
	if s.job.spill != nil && s.isStandard() {
		s.job.spill.Write(data)
	}
	s.deliver(data, func(t *text.Stream) []byte { return t.Convert(data) })
	s.eachLane((*output.Lane).AwaitReaders)
}

// flush hands on what the converters hold back. New ones take what kept processes write.
func (s *stream) flush() {
	s.deliver(nil, (*text.Stream).Flush)
	s.forResult, s.converters = nil, [forms]*text.Stream{}
}

func (s *stream) end() {
	s.flush()
	s.eachLane((*output.Lane).End)
}

// deliver hands on data, or what convert makes of it where text is wanted.
func (s *stream) deliver(data []byte, convert func(*text.Stream) []byte) {
	texts, made := [forms][]byte{raw: data}, [forms]bool{raw: true}
	if s.captured != nil {
		forResult := data
		if s.forResult != nil {
			forResult = convert(s.forResult)
			texts[decoded], made[decoded] = forResult, !*s.job.spec.Clean
		}
		s.capture(forResult)
	}
	in := func(f form) []byte {
		if !made[f] && s.converters[f] == nil {
			if data == nil {
				return nil
			}
			s.converters[f] = text.NewLiveStream(s.encoding, f == cleaned)
		}
		if !made[f] {
			texts[f], made[f] = convert(s.converters[f]), true
		}
		return texts[f]
	}
	switch {
	case s.counted == nil:
	case s.job.log.Skip(len(data)):
		s.converters[s.countedForm] = nil
	case s.countedForm == cleaned:
		var unfinished []byte
		settled := in(cleaned)
		if data != nil {
			unfinished = s.converters[cleaned].Unfinished()
		}
		s.counted.AppendCleaned(settled, unfinished)
	default:
		s.counted.Append(in(s.countedForm))
	}
	for f, lane := range s.others {
		if lane != nil {
			lane.Append(in(form(f)))
		}
	}
}

func (s *stream) capture(data []byte) {
	s.captured.Write(data)
	if s.job.spec.OnOverflow == api.OverflowStop && !s.overflowed && s.captured.Overflowed() {
		s.overflowed = true
		s.job.stop(api.OutputLimit)
	}
}

func (s *stream) eachLane(do func(*output.Lane)) {
	for _, lane := range [...]*output.Lane{s.counted, s.others[raw], s.others[decoded], s.others[cleaned]} {
		if lane != nil {
			do(lane)
		}
	}
}

// output ends the capture. An output that is no pipe, a nil stream, is empty.
func (s *stream) output() api.Output {
	if s == nil {
		return api.Output{}
	}
	out := api.Output{Bytes: s.total, Lines: s.captured.Lines()}
	out.Data, out.Truncated = s.captured.Finish()
	s.captured = nil
	return out
}
