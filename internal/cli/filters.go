package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/clouddriver/clouddriver/internal/duration"
)

// durationValue is pflag's duration, with days and weeks.
type durationValue time.Duration

func (d *durationValue) Set(text string) error {
	parsed, err := duration.Parse(text)
	*d = durationValue(parsed)
	return err
}

func (d *durationValue) String() string { return time.Duration(*d).String() }

func (*durationValue) Type() string { return "duration" }

func durationFlag(flags *pflag.FlagSet, value *time.Duration, name string, unset time.Duration, usage string) {
	*value = unset
	flags.Var((*durationValue)(value), name, usage)
}

// oneValue refuses a second value, which would replace the first and let a command succeed on half of what it was given.
type oneValue string

func (v *oneValue) Set(text string) error {
	if *v != "" && string(*v) != text {
		return fmt.Errorf("it takes one value, and has %q already", string(*v))
	}
	*v = oneValue(text)
	return nil
}

func (v *oneValue) String() string { return string(*v) }

func (*oneValue) Type() string { return "string" }

// labelsValue takes key=value pairs, and refuses a second value for a key as oneValue does.
type labelsValue map[string]string

func (v labelsValue) Set(text string) error {
	for pair := range strings.SplitSeq(text, ",") {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return fmt.Errorf("%q is not key=value", pair)
		}
		if earlier, taken := v[key]; taken && earlier != value {
			return fmt.Errorf("the label %s takes one value, and has %q already", key, earlier)
		}
		v[key] = value
	}
	return nil
}

func (v labelsValue) String() string { return labels.Set(v).String() }

func (labelsValue) Type() string { return "labels" }

func (r *remote) textFlag(value *string, name, shorthand, usage string) {
	r.Flags().VarP((*oneValue)(value), name, shorthand, usage)
	r.complete(name, cobra.NoFileCompletions)
}

// lastWinsFlag is for the flags that scripts may already repeat to override a default of their own.
func (r *remote) lastWinsFlag(value *string, name, shorthand, usage string) {
	r.Flags().StringVarP(value, name, shorthand, "", usage)
	r.complete(name, cobra.NoFileCompletions)
}

// spanFlags adds --since and --until. What it returns reads them.
func (r *remote) spanFlags() func() (since, until time.Time, err error) {
	var first, last string
	r.textFlag(&first, "since", "", "only from this `time`: 2026-03-17, 2026-03-17T09:00:00Z, or an age such as 7d")
	r.textFlag(&last, "until", "", "only up to this `time`; a date includes that day")
	return func() (since, until time.Time, err error) {
		if since, _, err = parseTime(first, time.Now()); err != nil {
			return since, until, usageError("--since %w", err)
		}
		if _, until, err = parseTime(last, time.Now()); err != nil {
			return since, until, usageError("--until %w", err)
		}
		return since, until, nil
	}
}

// noteActingUser tells someone who may have taken --user for a filter that it is none.
func (r *remote) noteActingUser(out *output) {
	if r.user != "" && !r.Flags().Changed("by") {
		out.note("--user only acts as %s, and filters nothing. --by %[1]s lists what they did.", r.user)
	}
}
