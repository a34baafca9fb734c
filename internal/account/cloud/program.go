package cloud

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// program is the part of a plugin's interface that is built in. Any other option is refused by name.
type program struct {
	subcommand []string
	// harmless options are accepted and never read, since they have no say in who logs in.
	honoured, harmless options
	// local are the honoured options that name a file, a profile or an endpoint.
	local []string
	login func(entry) (*Login, error)
}

// options are flags, which take a value, switches, which take none, and variables.
// A flag that has a short form is written as "name n".
type options struct{ flags, switches, variables []string }

var programs = map[string]program{
	"aws":                    awsCLI,
	"aws-iam-authenticator":  awsAuthenticator,
	"gke-gcloud-auth-plugin": gkePlugin,
	"kubelogin":              kubelogin,
}

// processVariables are harmless for every program.
var processVariables = []string{"PATH", "LANG", "LC_ALL", "TZ", "TERM", "NO_COLOR", "TMPDIR", "PYTHONWARNINGS"}

// programName also reads what the providers' tools write on Windows, such as gke-gcloud-auth-plugin.exe.
func programName(command string) string {
	file := command[strings.LastIndexAny(command, `/\`)+1:]
	return strings.TrimSuffix(file, ".exe")
}

// entry holds an exec entry's flags, as "--name", and its variables.
type entry map[string]string

// read quotes no value in its errors, since any may be a secret.
func (p program) read(exec *clientcmdapi.ExecConfig) (entry, error) {
	e, err := p.readFlags(exec.Args)
	if err != nil {
		return nil, err
	}
	for _, v := range exec.Env {
		switch {
		case slices.Contains(p.harmless.variables, v.Name), slices.Contains(processVariables, v.Name):
		case !slices.Contains(p.honoured.variables, v.Name):
			return nil, fmt.Errorf("cannot honour the variable %s", v.Name)
		case v.Value == "" && inherited(v.Name) != "":
			// The SDKs read the process's variables themselves, and would use the one that the entry hides.
			return nil, fmt.Errorf("cannot honour an empty %s, which would hide the service's own", v.Name)
		default:
			e[v.Name] = v.Value
		}
	}
	return e, nil
}

func (p program) readFlags(args []string) (entry, error) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, flag := range slices.Concat(p.honoured.flags, p.harmless.flags) {
		name, letter, _ := strings.Cut(flag, " ")
		flags.StringP(name, letter, "", "")
	}
	for _, name := range slices.Concat(p.honoured.switches, p.harmless.switches) {
		flags.Bool(name, false, "")
	}
	err := flags.Parse(args)
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if letters := unknown.GetSpecifiedShortnames(); letters != "" {
			return nil, fmt.Errorf("cannot honour -%.1s", letters)
		}
		return nil, fmt.Errorf("cannot honour --%s", unknown.GetSpecifiedName())
	}
	if err != nil {
		return nil, errors.New("cannot read its arguments")
	}
	if !slices.Equal(flags.Args(), p.subcommand) {
		return nil, fmt.Errorf("takes only %s", strings.Join(append(slices.Clone(p.subcommand), "[flags]"), " "))
	}
	e := entry{}
	flags.Visit(func(flag *pflag.Flag) { e["--"+flag.Name] = flag.Value.String() })
	return e, nil
}

// first returns the value of the first of those flags and variables that has one.
func (e entry) first(names ...string) string { return e[e.firstName(names...)] }

// firstName returns the first of those flags and variables that has a value, or "".
func (e entry) firstName(names ...string) string {
	for _, name := range names {
		if e[name] != "" {
			return name
		}
	}
	return ""
}

// refuseBoth fails if the entry has one option of each list, since one of the two would go unheeded.
func (e entry) refuseBoth(these, those []string) error {
	this, that := e.firstName(these...), e.firstName(those...)
	if this == "" || that == "" {
		return nil
	}
	return fmt.Errorf("cannot honour both %s and %s", this, that)
}

// inherited is first for the service's own variables, which a plugin would inherit.
func inherited(names ...string) string {
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			return value
		}
	}
	return ""
}

// nonEmpty returns the values that are not empty.
func nonEmpty(values ...string) []string {
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}
