package tools

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const defaultWait, longestWait = 20 * time.Second, 50 * time.Second

// arguments reads a call's JSON, and collects what is wrong with it in a model's terms.
// A null counts as absent, since some models fill in every argument.
type arguments struct {
	given map[string]jsontext.Value
	known []string
	wrong []string
}

func readArguments(data []byte) *arguments {
	a := new(arguments)
	if len(data) > 0 && json.Unmarshal(data, &a.given, jsontext.AllowInvalidUTF8(true)) != nil {
		a.wrong = []string{"the arguments must be one JSON object"}
		a.given = nil
	}
	return a
}

func (a *arguments) has(name string) bool {
	return len(a.given[name]) > 0 && a.given[name].Kind() != 'n'
}

func (a *arguments) require(name string) {
	if !a.has(name) && a.wrong == nil {
		a.wrong = append(a.wrong, name+" is missing")
	}
}

// get says whether it has filled in target.
func (a *arguments) get(name, wanted string, target any) bool {
	if a.known = append(a.known, name); !a.has(name) {
		return false
	}
	err := json.Unmarshal(a.given[name], target, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		a.reject(name, wanted)
	}
	return err == nil
}

func (a *arguments) reject(name, wanted string) {
	a.wrong = append(a.wrong, fmt.Sprintf("%s must be %s, not %.60s", name, wanted, a.given[name]))
}

// number also takes one in quotes, which models often write.
func (a *arguments) number(name, wanted string, valid func(float64) bool) (n float64, ok bool) {
	if a.known = append(a.known, name); !a.has(name) {
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.Trim(string(a.given[name]), `"`), 64)
	if ok = err == nil && valid(n); !ok {
		a.reject(name, wanted)
	}
	return n, ok
}

func (a *arguments) job() int {
	a.require("job")
	n, _ := a.number("job", `the number N from "job N"`, func(n float64) bool { return n == math.Trunc(n) && n >= 0 && n <= math.MaxInt32 })
	return int(n)
}

// wait shortens one that is too long, since clients give up on a call after a minute.
func (a *arguments) wait() time.Duration {
	ms, ok := a.number("wait_ms", "a number of milliseconds, from 0", func(n float64) bool { return n >= 0 })
	if !ok {
		return defaultWait
	}
	return milliseconds(ms, longestWait)
}

func milliseconds(ms float64, most time.Duration) time.Duration {
	if ms >= float64(most.Milliseconds()) {
		return most
	}
	return time.Duration(math.Ceil(ms * float64(time.Millisecond)))
}

// err comes after every argument has been read.
func (a *arguments) err() error {
	for _, name := range slices.Sorted(maps.Keys(a.given)) {
		if !slices.Contains(a.known, name) {
			takes := "none"
			if a.known != nil {
				takes = strings.Join(a.known, ", ")
			}
			a.wrong = append(a.wrong, fmt.Sprintf("there is no argument %.40q: this tool takes %s", name, takes))
			break
		}
	}
	if a.wrong == nil {
		return nil
	}
	return errors.New(strings.Join(a.wrong, "; "))
}
