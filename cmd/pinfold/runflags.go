package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/option"
)

// bindOptions gives a flag to the options named, or to all that have one. An absent
// flag leaves its field open, so that the defaults stay the engine's.
func bindOptions(flags *pflag.FlagSet, spec *core.Spec, names ...string) {
	table := option.OfSpec()
	for i := range table {
		o := &table[i]
		if o.Help == "" || len(names) > 0 && !slices.Contains(names, o.Name) {
			continue
		}
		field := table.Field(spec, o)
		bind(flags, o.Name, o.Help, field, func() any { return field })
		switch o.Name {
		case "env":
			flags.Func("unset", "remove the variable `NAME` (repeatable)", func(name string) error {
				if spec.Env == nil {
					spec.Env = map[string]*string{}
				}
				spec.Env[name] = nil
				return nil
			})
		case "sandbox":
			bindSandbox(flags, spec)
		}
	}
}

// bindSandbox makes each of the sandbox's keys turn it on.
func bindSandbox(flags *pflag.FlagSet, spec *core.Spec) {
	sandbox := func() *core.Sandbox {
		if spec.Sandbox == nil {
			spec.Sandbox = new(core.Sandbox)
		}
		return spec.Sandbox
	}
	table := option.OfSandbox()
	for i := range table {
		o := &table[i]
		name := o.Name
		if option.OfSpec().Find(name) != nil {
			name = "sandbox_" + name
		}
		bind(flags, name, o.Help, table.Field(new(core.Sandbox), o), func() any { return table.Field(sandbox(), o) })
	}
	flags.BoolFunc("read-only", "let the sandbox change nothing but what --write names", func(given string) error {
		var readOnly *bool
		err := option.Parse(&readOnly, given)
		if *readOnly && sandbox().Write == nil {
			sandbox().Write = []string{}
		}
		return err
	})
}

// bind takes a sample of the field, whose type says whether the flag needs a value.
func bind(flags *pflag.FlagSet, name, help string, sample any, field func() any) {
	_, mayBeEmpty := sample.(*[]byte)
	set := func(given string) error {
		if given == "" && !mayBeEmpty {
			return errors.New("it is empty") // as from an unset shell variable, which must not mean the default
		}
		return option.Parse(field(), given)
	}
	name, help = strings.ReplaceAll(name, "_", "-"), strings.Replace(strings.Replace(help, "<", "`", 1), ">", "`", 1)
	switch sample.(type) {
	case **bool, **core.Terminal, **core.Sandbox:
		flags.BoolFunc(name, help, set)
	default:
		flags.Func(name, help, set)
	}
}
