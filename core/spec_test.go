package core

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// An option that over forgets would silently ignore a Runner's default.
func TestEveryOptionCanBeARunnersDefault(t *testing.T) {
	perJob := map[string]bool{"Command": true, "Argv": true, "Program": true, "Live": true, "LiveAll": true, "Host": true}
	for field := range reflect.TypeFor[Spec]().Fields() {
		if perJob[field.Name] {
			continue
		}
		var base Spec
		value := reflect.ValueOf(&base).Elem().FieldByIndex(field.Index)
		switch field.Type.Kind() {
		case reflect.String:
			value.SetString("x")
		case reflect.Pointer:
			value.Set(reflect.New(field.Type.Elem()))
		case reflect.Slice:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
		case reflect.Map:
			value.Set(reflect.MakeMap(field.Type))
			value.SetMapIndex(reflect.Zero(field.Type.Key()), reflect.Zero(field.Type.Elem()))
		default:
			t.Fatalf("%s can't be left open", field.Name)
		}
		require.Equal(t, base, Spec{}.over(base), field.Name)
	}
}

func TestTimeoutsRoundUpAndNeverWrap(t *testing.T) {
	for ms, want := range map[float64]time.Duration{
		1e-12: time.Millisecond, 0.2: time.Millisecond, 0.1 * 1000: 100 * time.Millisecond, 1.5: 2 * time.Millisecond,
		1 << 31: 1 << 31 * time.Millisecond, 1 << 53: NoTimeout, 9.2e12: NoTimeout, math.Inf(1): NoTimeout,
	} {
		require.Equal(t, want, normalTimeout(DurationOf(ms, time.Millisecond)), ms)
	}
	for _, bad := range []float64{0, -1e-12, -1e300, math.NaN()} {
		require.Error(t, checkTimeout("timeout", normalTimeout(DurationOf(bad, time.Second))), bad)
	}
}

func TestEnvIsLaidOverTheRunnersAndTheHosts(t *testing.T) {
	spec := Spec{Env: map[string]*string{"B": nil, "C": new("call")}}.
		over(Spec{Env: map[string]*string{"A": new("runner"), "C": new("runner")}}).WithDefaults(true)
	dir := t.TempDir()
	moved := Spec{Cwd: dir}.WithDefaults(true)
	require.Equal(t, []string{"PWD=" + dir}, moved.environment([]string{"PWD=/elsewhere"}))
	require.Equal(t, []string{"D=host", "A=runner", "C=call"}, spec.environment([]string{"A=host", "B=host", "D=host"}))
}
