package api

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/pinfold-dev/pinfold/internal/output"
)

// RenderBytes is the default bound on a text for a model.
const RenderBytes = 30_000

// Render writes the result for a model to read, in at most RenderBytes: the
// cleaned output, what was cut and how to get it, why the command ended, and what
// became of its leftovers. pinfold's own words are in square brackets, each note
// on a line of its own.
func (r *Result) Render() string { return r.RenderWithin(RenderBytes) }

// RenderWithin is Render with another bound, or NoLimit.
func (r *Result) RenderWithin(maxBytes int64) string {
	var page page
	for _, stream := range []struct {
		name string
		Output
	}{{"stdout", r.Stdout}, {"stderr", r.Stderr}} {
		part := part{cutNote: fmt.Sprintf("%s was cut: in full it has %s and %s", stream.name, count(stream.Lines, "line"), count(stream.Bytes, "byte"))}
		var omitted int64
		if part.wasCut = stream.Truncated; part.wasCut {
			omitted = max(0, stream.Bytes-int64(len(stream.Data)))
		}
		if r.Binary && !utf8.Valid(stream.Data) {
			part.Binary = true
		} else {
			part.Excerpt = output.NewExcerpt(stream.Data, omitted, maxBytes)
		}
		if part.Binary {
			part.heading = fmt.Sprintf("%s: %s of binary data", stream.name, count(stream.Bytes, "byte"))
		} else if stream.name != "stdout" && !part.Empty() {
			part.heading = stream.name
		}
		page.parts = append(page.parts, part)
	}
	page.ifEmpty = "no output"
	page.describe(r)
	return page.within(maxBytes)
}

// page is a text for a model, before it is cut to size.
type page struct {
	parts []part
	// ifEmpty stands for parts that show nothing, and ifCut follows the notes on a cut.
	ifEmpty, ifCut string
	// status is the last to go when room is short.
	status string
	notes  []string
}

type part struct {
	output.Excerpt
	heading, cutNote string
	wasCut           bool
}

const cutAdvice = "to see what was cut, send the output to a file and search that, or filter it"

func (p *page) describe(r *Result) {
	p.ifCut, p.status = cutAdvice, "the command "+r.ending()
	aftermath := r.aftermath()
	p.notes = append(p.notes, aftermath)
	if strings.HasPrefix(aftermath, "ended") {
		p.notes = append(p.notes, "background processes end with their command: wait for them in it, or start a server as a job of its own")
	}
	if r.Spill != nil && r.Spill.whole() {
		p.ifCut = r.Spill.String()
	} else if r.Spill != nil {
		p.notes = append(p.notes, r.Spill.String())
	}
	p.notes = append(p.notes, r.Notes...)
}

func (p *page) within(maxBytes int64) string {
	if whole := p.write(NoLimit); int64(len(whole)) <= maxBytes {
		return whole
	}
	// The notes give way, last first, until the output has half of the room.
	for {
		room := maxBytes - int64(len(p.write(0))) - int64(len(p.parts)) // and a newline after each part
		switch last := len(p.notes) - 1; {
		case room >= maxBytes/2 || last < 0 && p.ifCut == "" && room >= 0:
			return p.write(room)
		case last >= 0:
			p.notes = p.notes[:last]
		case p.ifCut != "":
			p.ifCut = ""
		default:
			status := note(p.status)
			return strings.ToValidUTF8(status[:max(0, min(maxBytes, int64(len(status))))], "")
		}
	}
}

// write gives the parts room bytes in all. A short one leaves its share to the others.
func (p *page) write(room int64) string {
	var body, cuts strings.Builder
	for i, part := range p.parts {
		share := room
		if i+1 < len(p.parts) && room != NoLimit {
			share -= min(p.parts[i+1].Size(), room/2)
		}
		text, cut := part.Within(share)
		if room != NoLimit {
			room -= int64(len(text))
		}
		body.WriteString(note(part.heading))
		if body.WriteString(text); text != "" && !strings.HasSuffix(text, "\n") {
			body.WriteByte('\n')
		}
		if cut || part.wasCut {
			cuts.WriteString(note(part.cutNote))
		}
	}
	if cuts.Len() > 0 {
		body.WriteString(cuts.String() + note(p.ifCut))
	} else if body.Len() == 0 {
		body.WriteString(note(p.ifEmpty))
	}
	body.WriteString(note(p.status))
	for _, words := range p.notes {
		body.WriteString(note(words))
	}
	return body.String()
}

func note(words string) string {
	if words == "" {
		return ""
	}
	return "[" + oneLine(words) + "]\n"
}
