package conformance

import (
	"fmt"
	"maps"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"
)

// mechanism is what every result on this system says, unless its case expects
// otherwise.
var mechanism = map[string]object{
	"linux":   {"mechanism": "subreaper", "containment": "tree", "cleanup": "verified"},
	"windows": {"mechanism": "job_object", "containment": "tree", "cleanup": "verified"},
	"darwin":  {"mechanism": "process_tracking", "containment": "best_effort", "cleanup": "unverified"},
}[runtime.GOOS]

// settle takes a request's reply and holds it to the checks of a step, which
// is the request's own unless it was in the background.
func (s *session) settle(r *request, checks *step) {
	reply := s.receive(r.reply)
	elapsed := time.Since(r.sent)
	fields, _ := reply.head["ok"].(object)
	failure, _ := reply.head["error"].(object)
	spared := checks.Expect["cleanup"] == "kept" || checks.Expect["cleanup"] == "released"

	// First, so that a process has no time to go by itself. A repetition looks
	// once, at its end.
	ended := fields["outcome"] != nil || failure != nil && r.spec != nil
	unproved := checks.Expect["cleanup"] == "unverified" || fields["cleanup"] == "incomplete"
	if ended && !spared && !unproved && s.round == 0 {
		s.requireGone(r.job)
	}
	s.checkBoundedReturn(r, elapsed)

	switch {
	case checks.Do == "cancel" && s.driver.cancelRaises && checks.Error == nil && checks.Expect["outcome"] == "canceled":
		s.expect(object{"kind": "canceled"}, failure, reply.head)
	case checks.Error != nil:
		if s.driver.hasPolicy && failure["kind"] == "denied" && checks.Error["kind"] == "invalid" {
			failure["kind"] = "invalid"
		}
		s.expect(object{"message": object{"len": object{"min": 1}}}, failure, reply.head)
		s.expect(checks.Error, failure, reply.head)
	case fields == nil:
		s.fatalf("failed: %v", failure)
	case fields["outcome"] != nil:
		s.lastResult = reply
		result := s.readResult(fields, reply.body)
		if s.wasTooSlow(r, checks, result) {
			return
		}
		want := maps.Clone(mechanism)
		if !matches(object{"min": 1}, result["pid"]) {
			// Even macOS can vouch for a job that never started.
			want["cleanup"] = object{"any": []any{"verified", want["cleanup"]}}
		}
		maps.Copy(want, checks.Expect)
		s.expect(want, result, fields)
		s.checkResult(r, result, elapsed)
		if spared || result["cleanup"] == "incomplete" {
			s.requireAlive(r.job)
		}
	default:
		fields = maps.Clone(fields)
		fields["body"] = string(reply.body)
		s.expect(checks.Expect, fields, fields)
	}
	if checks.As != "" {
		s.saved[checks.As] = wholeNumbers(fields)
	}
}

// wasTooSlow cuts the case short if a timeout overtook what it sets up.
func (s *session) wasTooSlow(r *request, checks *step, result object) bool {
	seen := s.readFiles(checks.Provided)
	maps.Copy(seen, result)
	problems := mismatches(s.expandAll(checks.Provided), seen)
	if timeout, _ := asNumber(r.spec["timeout_ms"]); timeout >= 1 && result["outcome"] == "timed_out" && !matches(object{"min": 1}, result["pid"]) {
		problems = append(problems, "it timed out before it had started")
	}
	for _, problem := range problems {
		s.late, s.cutShort = append(s.late, s.where+": "+problem), true
	}
	return s.cutShort
}

func (s *session) expect(want, got, whole object) {
	if problems := mismatches(s.expandAll(want), got); problems != nil {
		s.fatalf("%s\nin %.1500s", strings.Join(problems, "\n"), fmt.Sprint(whole))
	}
}

// readResult adds the output to a result's fields, as "stdout", "stderr",
// "fd3" and so on, and lists "leftover_names", "leftover_pids" and "leftover_commands".
func (s *session) readResult(fields object, body []byte) object {
	result := maps.Clone(fields)
	take := func(size any) string {
		n, isNumber := asNumber(size)
		if !isNumber || int(n) > len(body) {
			s.fatalf("the sizes don't fit the body: %v", fields)
		}
		text := string(body[:int(n)])
		if body = body[int(n):]; result["binary"] != true && !utf8.ValidString(text) {
			s.fatalf("the output isn't UTF-8: %s", brief(text))
		}
		return text
	}
	result["stdout"] = take(fields["stdout_size"])
	if s.driver.name == "on-a-terminal" {
		result["stdout"] = strings.ReplaceAll(result["stdout"].(string), "\r\n", "\n")
	}
	result["stderr"] = take(fields["stderr_size"])
	extras, _ := fields["extra_outputs"].([]any)
	for _, extra := range extras {
		extra := extra.(object)
		name := fmt.Sprint("fd", extra["fd"])
		result[name] = take(extra["size"])
		for _, count := range []string{"bytes", "lines", "truncated"} {
			result[name+"_"+count] = extra[count]
		}
	}
	if len(body) > 0 {
		s.fatalf("the body has %d bytes too many: %v", len(body), fields)
	}

	names, pids, commands := []any{}, []any{}, []any{}
	leftovers, _ := fields["leftovers"].([]any)
	for _, leftover := range leftovers {
		names = append(names, strings.TrimSuffix(leftover.(object)["name"].(string), ".exe"))
		pids = append(pids, leftover.(object)["pid"])
		commands = append(commands, leftover.(object)["command"])
	}
	result["leftover_names"], result["leftover_pids"], result["leftover_commands"] = names, pids, commands
	return result
}

// checkResult holds what is true of every result.
func (s *session) checkResult(r *request, result object, elapsed time.Duration) {
	atLeast := func(n int) object { return object{"min": n} }
	want := object{
		"ok":            result["outcome"] == "exited" && equal(0, result["exit_code"]) && result["cleanup"] != "incomplete",
		"leftovers":     object{"len": atLeast(0)},
		"leftover_pids": object{"every": object{"min": 1, "not": result["pid"]}},
		"duration_ms":   atLeast(0),
		"usage.cpu_ms":  atLeast(0),
		"stdout_bytes":  atLeast(0),
		"stderr_bytes":  atLeast(0),
	}
	if result["stdout_truncated"] == true || result["stderr_truncated"] == true {
		want["truncated"] = true
	}
	switch result["outcome"] {
	case "exited":
		maps.Copy(want, object{"pid": atLeast(1), "exit_code": object{"not": nil}, "signal": nil, "signal_number": nil})
	case "lost":
		// Here the command itself had to be ended, and may be listed.
		delete(want, "leftover_pids")
	case "signaled":
		maps.Copy(want, object{"exit_code": nil, "signal": object{"prefix": "SIG"}, "signal_number": atLeast(1)})
	}
	if r.step.Run != nil {
		want["duration_ms"] = object{"min": 0, "max": elapsed.Seconds()*1000 + 20}
	}
	s.expect(want, result, s.lastResult.head)
}

// checkBoundedReturn holds a run to promise 3, whatever its reply.
func (s *session) checkBoundedReturn(r *request, elapsed time.Duration) {
	timeout, hasTimeout := asNumber(r.spec["timeout_ms"])
	grace, hasGrace := asNumber(r.spec["grace_ms"])
	if !hasGrace {
		grace = 2000
	}
	if hasTimeout && timeout > 0 && grace >= 0 && timeout+grace < patience.Seconds()*1000 && r.step.Run != nil && !r.step.Background {
		s.checkTime(elapsed, 0, milliseconds(timeout+grace)+time.Second)
	}
}

// wholeNumbers keeps a template from printing a large number with an exponent.
func wholeNumbers(fields object) object {
	fields = maps.Clone(fields)
	for name, value := range fields {
		if n, isFloat := value.(float64); isFloat {
			fields[name] = int(n)
		}
	}
	return fields
}
