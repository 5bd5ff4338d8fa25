package proc

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"

	"github.com/areamesh/areamesh/internal/base/spelling"
)

const settingPrefix = "AREAMESH_"

// settingsList names the settings of every service and command, one a line. Services often share one
// environment, so each must know the others' settings too. `task generate` writes it.
//
//go:embed settings.txt
var settingsList string

// readByOthers are variables of deploy/compose.yaml and of the JavaScript tests, which a shell may pass on to us.
var readByOthers = []string{"AREAMESH_IMAGE", "AREAMESH_PUBLIC_HOST", "AREAMESH_BIN"}

// Kubernetes describes a Service called areamesh or areamesh-NAME to every pod, in variables of these forms.
var (
	serviceLinkName = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?)$`)
	// Only its value tells Kubernetes's AREAMESH_LOGIN_PORT from an operator's guess at a setting.
	serviceLinkPort = regexp.MustCompile(`^\w+_PORT=(tcp|udp|sctp)://`)
)

// CheckEnvironment refuses AREAMESH_* variables that nothing reads, since a misspelt setting would
// leave its default in force without a word. It unsets the empty ones, so that their defaults apply.
func CheckEnvironment() error {
	known := strings.Fields(settingsList)
	var problems []error
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case !strings.HasPrefix(name, settingPrefix) || slices.Contains(readByOthers, name):
		case serviceLinkName.MatchString(name) || serviceLinkPort.MatchString(variable):
		case !slices.Contains(known, name):
			problems = append(problems, fmt.Errorf("%s is not a setting; did you mean %s?", name, nearest(name, known)))
		case strings.TrimSpace(value) == "":
			problems = append(problems, os.Unsetenv(name))
		}
	}
	return errors.Join(problems...)
}

func nearest(name string, known []string) string {
	name = strings.ToUpper(name)
	return slices.MinFunc(known, func(a, b string) int {
		return cmp.Compare(spelling.Distance(name, a), spelling.Distance(name, b))
	})
}

// FromEnvironment reads a service's configuration from AREAMESH_* variables.
func FromEnvironment[C any]() (C, error) {
	var config C
	if err := CheckEnvironment(); err != nil {
		return config, err
	}
	err := envconfig.Process("AREAMESH", &config)
	if bad, ok := errors.AsType[*envconfig.ParseError](err); ok {
		err = fmt.Errorf("%s: %q is not %s", bad.KeyName, bad.Value, describeType(bad.TypeName))
	}
	return config, err
}

func describeType(name string) string {
	switch name {
	case reflect.TypeFor[time.Duration]().String():
		return "a duration such as 30s"
	case "bool":
		return "true or false"
	case "int":
		return "a whole number"
	}
	return "a number"
}

// Defaults returns a service's configuration as an empty environment gives it.
func Defaults[C any]() C {
	var config C
	// No variable's name can hold "=".
	envconfig.MustProcess("=", &config)
	return config
}
