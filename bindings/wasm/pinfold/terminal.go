package pinfold

// Press types keys by name, such as "enter", "up" and "ctrl+c".
func (j *Job) Press(keys ...string) error {
	_, err := Request("job.press", fields{"job": j.handle, "keys": keys}, nil, nil)
	return err
}

// Resize changes the size of the job's terminal.
func (j *Job) Resize(cols, rows int) error {
	_, err := Request("job.resize", fields{"job": j.handle, "cols": cols, "rows": rows}, nil, nil)
	return err
}

// Screen is what a person would see on a terminal.
type Screen struct {
	Text string `json:"text"`
	// Cursor counts from zero.
	Cursor struct {
		Row int `json:"row"`
		Col int `json:"col"`
	} `json:"cursor"`
	// Alternate says that a full-screen program has the terminal.
	Alternate bool `json:"alternate"`
}

// Screen reads the job's terminal, also after its end.
func (j *Job) Screen() (Screen, error) {
	var screen Screen
	_, err := Request("job.screen", fields{"job": j.handle}, nil, &screen)
	return screen, err
}
