package screen

// drawing judges, with no emulator, whether a program draws on the main screen
// as top does. Clearing the screen and going on with lines, as a dev server
// does, is not drawing. Nor is a status line that is written between a save and
// a restore of the cursor.
type drawing struct {
	place
	saved place
	// used says that there is text on the screen.
	used bool
}

type place struct {
	// row is the cursor's, not counting wrapped lines.
	row int
	// home says that the cursor was sent to the first cell, and is still there.
	home bool
	// inPlace says that the cursor was sent somewhere to draw, and the screen
	// has not scrolled since.
	inPlace bool
}

func (d *drawing) printed() { d.used, d.home = true, false }

func (d *drawing) fed(rows int) {
	if d.row++; d.row >= rows {
		d.place = place{row: rows - 1}
	}
	d.home = false
}

func (d *drawing) addressed(row, col int) {
	d.row, d.home = row, row == 0 && col == 0
	d.inPlace = d.inPlace || d.used || !d.home
}

// erased follows an erasure in the display. A program that hides the cursor
// and then clears the screen is about to draw its first frame.
func (d *drawing) erased(how int, hiddenCursor bool) {
	if how == 2 || how == 0 && d.home {
		d.used, d.inPlace = false, hiddenCursor
	}
}
