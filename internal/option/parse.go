package option

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/pinfold-dev/pinfold/core/api"
)

// Parse sets a Field from a text, as a flag or a default has it. A list or a map is added to.
func Parse(field any, given string) (err error) {
	switch field := field.(type) {
	case **bool:
		*field = new(bool)
		**field, err = parseBool(given)
	case **time.Duration:
		*field = new(time.Duration)
		**field, err = parseDuration(given)
	case **int64:
		*field = new(int64)
		**field, err = parseLimit(given)
	case **string:
		*field = &given
	case *[]byte:
		*field = append([]byte{}, given...)
	case *[]string:
		*field = append(*field, given)
	case *map[string]*string:
		name, value, ok := strings.Cut(given, "=")
		if !ok {
			return errors.New("want NAME=value")
		} else if *field == nil {
			*field = map[string]*string{}
		}
		(*field)[name] = &value
	case **api.Terminal:
		*field, err = parseTerminal(given)
	case **api.Sandbox:
		if *field == nil {
			*field = new(api.Sandbox)
		}
		on, err := parseBool(given)
		(*field).Off = !on
		return err
	default:
		reflect.ValueOf(field).Elem().SetString(given)
	}
	return err
}

func parseBool(given string) (bool, error) {
	value, err := strconv.ParseBool(given)
	if err != nil {
		return false, errors.New("want true or false")
	}
	return value, nil
}

func parseTerminal(given string) (*api.Terminal, error) {
	if on, err := parseBool(given); err == nil {
		return &api.Terminal{Off: !on}, nil
	}
	var size api.Terminal
	if _, err := fmt.Sscanf(given+"\n", "%dx%d\n", &size.Cols, &size.Rows); err != nil || size.Cols < 1 || size.Rows < 1 {
		return nil, errors.New("want a size such as 80x24")
	}
	return &size, nil
}

// parseDuration takes none, Go's forms such as 1m30s, and those of timeout(1),
// where a bare number is seconds. A huge value saturates.
func parseDuration(given string) (time.Duration, error) {
	if given == "none" {
		return api.NoTimeout, nil
	}
	number, unit := given, time.Second
	for _, suffix := range []struct {
		text string
		unit time.Duration
	}{{"ms", time.Millisecond}, {"s", time.Second}, {"m", time.Minute}, {"h", time.Hour}, {"d", 24 * time.Hour}} {
		if rest, ok := strings.CutSuffix(given, suffix.text); ok {
			number, unit = rest, suffix.unit
			break
		}
	}
	if count, err := strconv.ParseFloat(number, 64); !math.IsNaN(count) && !errors.Is(err, strconv.ErrSyntax) {
		return Duration(count, unit), nil
	}
	d, err := time.ParseDuration(given)
	if err != nil {
		return 0, errors.New("want a duration such as 500ms, 30s or 5m, or none")
	}
	return d, nil
}

func parseLimit(given string) (int64, error) {
	if given == "none" {
		return api.NoLimit, nil
	}
	n, err := strconv.ParseInt(given, 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, errors.New("want a whole number, or none")
	}
	return n, nil // out of range gives the nearest
}
