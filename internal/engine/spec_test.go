package engine

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/option"
)

// An option that the table lacks would silently ignore a Runner's default.
func TestEveryOptionCanBeARunnersDefault(t *testing.T) {
	perJob := map[string]bool{"Command": true, "Argv": true, "Program": true, "Live": true, "LiveAll": true, "InputIsText": true}
	for field := range reflect.TypeFor[api.Spec]().Fields() {
		if perJob[field.Name] {
			continue
		}
		var base api.Spec
		value := reflect.ValueOf(&base).Elem().FieldByIndex(field.Index)
		switch field.Type.Kind() {
		case reflect.String:
			value.SetString("x")
		case reflect.Pointer:
			value.Set(reflect.New(field.Type.Elem()))
			if field.Type.Elem().Kind() == reflect.Bool {
				value.Elem().SetBool(field.Tag.Get("default") != "true")
			} else if field.Type.Elem().Kind() == reflect.String {
				value.Elem().SetString("x")
			}
		case reflect.Slice:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
		case reflect.Map:
			value.Set(reflect.MakeMap(field.Type))
			value.SetMapIndex(reflect.Zero(field.Type.Key()), reflect.Zero(field.Type.Elem()))
		default:
			t.Fatalf("%s can't be left open", field.Name)
		}
		require.NotEqual(t, Complete(api.Spec{}, api.Spec{}, true), Complete(api.Spec{}, base, true), field.Name)
		require.Equal(t, Complete(base, api.Spec{}, true), Complete(api.Spec{}, base, true), field.Name)
	}
}

func TestTimeoutsRoundUpAndNeverWrap(t *testing.T) {
	for ms, want := range map[float64]time.Duration{
		1e-12: time.Millisecond, 0.2: time.Millisecond, 0.1 * 1000: 100 * time.Millisecond, 1.5: 2 * time.Millisecond,
		1 << 31: 1 << 31 * time.Millisecond, 1 << 53: api.NoTimeout, 9.2e12: api.NoTimeout, math.Inf(1): api.NoTimeout,
	} {
		require.Equal(t, want, normalTimeout(option.Duration(ms, time.Millisecond)), ms)
	}
	for _, bad := range []float64{0, -1e-12, -1e300, math.NaN()} {
		require.Error(t, option.CheckNumber("timeout", normalTimeout(option.Duration(bad, time.Second)), false), bad)
	}
}

func TestEnvIsLaidOverTheRunnersAndTheHosts(t *testing.T) {
	spec := Complete(api.Spec{Env: map[string]*string{"B": nil, "C": new("call")}},
		api.Spec{Env: map[string]*string{"A": new("runner"), "C": new("runner")}}, true)
	dir := t.TempDir()
	require.Equal(t, []string{"PWD=" + dir}, layOver([]string{"PWD=/elsewhere"}, nil, dir))
	require.Equal(t, []string{"D=host", "A=runner", "C=call"}, layOver([]string{"A=host", "B=host", "D=host"}, spec.Env, ""))
}
