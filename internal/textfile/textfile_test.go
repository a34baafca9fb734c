package textfile_test

import (
	"strings"
	"testing"

	"github.com/clouddriver/clouddriver/internal/textfile"
)

func TestAMarkSaysTheEncoding(t *testing.T) {
	long := strings.Repeat("€", 10_000)
	for data, want := range map[string]string{
		"":               "",
		"a":              "a",
		"\ufeff":         "",
		"\ufeffé\r\n":    "é\r\n",
		"a\ufffd \ufeff": "a\ufffd \ufeff",
		"\ufeff\ufffd":   "\ufffd",
		"\ufeff" + long:  long,

		"\xff\xfe\xe9\x00\r\x00\n\x00\x3d\xd8\x00\xde":  "é\r\n😀",
		"\xfe\xff\x00\xe9\x00\r\x00\n\xd8\x3d\xde\x00":  "é\r\n😀",
		"\xff\xfe" + strings.Repeat("\xac\x20", 10_000): long,
	} {
		if got, err := textfile.Decode("f", []byte(data)); err != nil || string(got) != want {
			t.Errorf("%.40q gives %.40q and %v, want %.40q", data, got, err, want)
		}
	}
}

func TestWhatIsNotTextIsRefusedWithItsLine(t *testing.T) {
	for name, tc := range map[string]struct{ data, want string }{
		"Latin-1":               {"a\r\nhunter2\xe9\r\n", "f:2: this is not UTF-8"},
		"Latin-1 after a mark":  {"\ufeffa\rb\r\xe9", "f:3: this is not UTF-8"},
		"Latin-1 far down":      {strings.Repeat("abc\n", 5000) + "\xe9\n" + strings.Repeat("abc\n", 5000), "f:5001: this is not UTF-8"},
		"cut in a character":    {"a\n\xe2\x82", "f:2: this is not UTF-8"},
		"a surrogate in UTF-8":  {"\xed\xa0\xbd", "f:1: this is not UTF-8"},
		"UTF-16 with no mark":   {"a\x00\xe9\x00", "f:1: this has a zero byte"},
		"UTF-32":                {"\xff\xfe\x00\x00a\x00\x00\x00", "f:1: this has a zero byte"},
		"half a surrogate pair": {"\xff\xfe\n\x00\x3d\xd8a\x00", "f:2: this UTF-16 text has a broken character"},
		"UTF-16 cut short":      {"\xff\xfea\x00b", "f:1: this UTF-16 text has a broken character"},
		"two marks":             {"\ufeff\ufeffa", "f:1: the line starts with a second byte order mark"},
		"joined files":          {"\ufeffa\r\n\ufeffb", "f:2: the line starts with a second byte order mark"},
		"too long":              {strings.Repeat("a", 1<<20+1), "f is larger than 1 MiB"},
	} {
		_, err := textfile.Read("f", strings.NewReader(tc.data), 1<<20)
		if err == nil || !strings.HasPrefix(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
}
