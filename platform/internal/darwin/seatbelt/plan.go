package seatbelt

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// Plan is all that a launcher needs to enter a sandbox, and to see that it holds.
type Plan struct {
	Profile    string
	Parameters []string
	// Closed and Open are folders of the user's. The profile allows writing only in the second.
	Closed, Open string
	Network      bool
}

// Texts lists the fields, none of which has a zero byte.
func (p *Plan) Texts() []string {
	return slices.Concat([]string{p.Profile, p.Closed, p.Open, strconv.FormatBool(p.Network)}, p.Parameters)
}

// ReadPlan is the inverse of Texts.
func ReadPlan(texts []string) (*Plan, error) {
	if len(texts) < 4 || len(texts)%2 != 0 || !strings.HasPrefix(texts[0], baseRules) {
		return nil, errors.New("the profile isn't one of this version's")
	}
	return &Plan{Profile: texts[0], Closed: texts[1], Open: texts[2], Network: texts[3] == "true", Parameters: texts[4:]}, nil
}
