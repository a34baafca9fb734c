package orca

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPropertiesAreReadFromALog(t *testing.T) {
	type properties = map[string]any
	for name, tc := range map[string]struct {
		log  string
		want properties
	}{
		"no log":                  {"", properties{}},
		"other lines":             {"a=b\nSPINNAKER_PROPERTY_\nspinnaker_property_x=1", properties{}},
		"only the key is lowered": {"SPINNAKER_PROPERTY_Shade_2=Teal", properties{"shade_2": "Teal"}},
		"equals signs":            {"SPINNAKER_PROPERTY_BLOB=eg==\nSPINNAKER_PROPERTY_QUERY=x=1&y=2", properties{"blob": "eg==", "query": "x=1&y=2"}},
		"spaces and CRLF":         {"  SPINNAKER_PROPERTY_A=one two \r\n\tSPINNAKER_CONFIG_JSON={\"b\": 1}\r\n", properties{"a": "one two", "b": int64(1)}},
		"later lines win":         {"SPINNAKER_PROPERTY_A=1\nSPINNAKER_CONFIG_JSON={\"a\": 2, \"b\": 2}\nSPINNAKER_PROPERTY_B=3", properties{"a": int64(2), "b": "3"}},
		"empty value":             {"SPINNAKER_PROPERTY_A=1\nSPINNAKER_PROPERTY_A=", properties{"a": "1"}},
		"text before the marker":  {"+ echo SPINNAKER_PROPERTY_A=1", properties{"+ echo a": "1"}},
		"marker in the value":     {"msg=SPINNAKER_PROPERTY_A=1", properties{"msg": "SPINNAKER_PROPERTY_A=1"}},
		"JSON keeps case and type": {
			`SPINNAKER_CONFIG_JSON={"Big": 9007199254740993, "List": [true, 0.5]}`, properties{"Big": int64(9007199254740993), "List": []any{true, 0.5}},
		},
		"JSON must start its line": {`+ echo SPINNAKER_CONFIG_JSON={"a": 1}`, properties{}},
		"malformed JSON loses all": {"SPINNAKER_PROPERTY_A=1\nSPINNAKER_CONFIG_JSON={\nSPINNAKER_PROPERTY_B=1", properties{}},
		"JSON that is a list":      {"SPINNAKER_PROPERTY_A=1\nSPINNAKER_CONFIG_JSON=[1]", properties{}},
		"after a very long line":   {strings.Repeat("x", 1<<20) + "\nSPINNAKER_PROPERTY_A=1", properties{"a": "1"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := parseProperties(tc.log)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestMillionsOfPropertyValuesAreRefused(t *testing.T) {
	line := `SPINNAKER_CONFIG_JSON={"a": [` + strings.Repeat("{},", 100_000) + "{}]}\n"
	if _, err := parseProperties(strings.Repeat(line, 3)); err == nil || !strings.Contains(err.Error(), "500000 values") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAPropertysLineMustBeText(t *testing.T) {
	_, err := parseProperties("noise \xff\nSPINNAKER_PROPERTY_CITY=Z\xfcrich")
	if err == nil || !strings.Contains(err.Error(), "line 2 of the log") {
		t.Errorf("got %v", err)
	}
}
