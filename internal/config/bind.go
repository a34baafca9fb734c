package config

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

const maxErrors = 50

// binder fills typed settings from keys. It gathers errors, so that one run
// reports them all.
type binder struct {
	// resolve expands placeholders and secret references. Without it, text is
	// taken as it is.
	resolve func(path, text string) (resolved, error)
	// secrets holds the paths whose values must not be shown.
	secrets map[string]bool
	errs    []error
	notices []string
	said    map[string]bool
	// failures counts repeats too, so that a caller can tell whether a step failed.
	failures int
}

func newBinder(r resolver) *binder {
	return &binder{resolve: r.resolve, secrets: map[string]bool{}}
}

func (b *binder) fail(k key, format string, args ...any) {
	b.failures++
	err := fmt.Errorf("%s: %w", k, fmt.Errorf(format, args...))
	if len(b.errs) < maxErrors && b.firstTime(err.Error()) {
		b.errs = append(b.errs, err)
	}
}

// firstTime notes a message, so that a key which is read twice is reported once.
func (b *binder) firstTime(message string) bool {
	if b.said[message] {
		return false
	}
	if b.said == nil {
		b.said = map[string]bool{}
	}
	b.said[message] = true
	return true
}

func (b *binder) notice(k key, format string, args ...any) {
	if text := k.String() + ": " + fmt.Sprintf(format, args...); b.firstTime(text) {
		b.notices = append(b.notices, text)
	}
}

// value resolves a key. It is blank if the key has no value or a bad one.
func (b *binder) value(k key) resolved {
	n := k.value()
	switch {
	case n == nil:
		return resolved{}
	case n.conflict != "":
		b.fail(k, "has another value at %s", n.conflict)
		return resolved{}
	case b.resolve == nil:
		return resolved{text: n.text}
	}
	value, err := b.resolve(k.path, n.text)
	if err != nil {
		b.fail(k, "%w", err)
		return resolved{}
	}
	if value.secret {
		b.secrets[k.path] = true
	}
	if value.unresolved {
		b.notice(k, "has a placeholder that nothing sets, which stays as text")
	}
	return value
}

// text returns a key's value, with a secret file's name in place of its contents.
func (b *binder) text(k key) string {
	value := b.value(k)
	if value.contents {
		return b.asFile(k, value.text)
	}
	return value.text
}

// read returns the value of a key that no field of Config stands for.
func read[T any](b *binder, k key) T {
	var value T
	b.bind(k, reflect.ValueOf(&value).Elem())
	return value
}

// bind sets v from k, and leaves alone what k does not mention.
func (b *binder) bind(k key, v reflect.Value) {
	if len(k.nodes) == 0 {
		return
	}
	switch target := v.Addr().Interface().(type) {
	case *json.RawMessage:
		k.markHandled()
		var err error
		if *target, err = rawJSON(k.nodes[0]); err != nil {
			b.fail(k, "%w", err)
		}
		return
	case encoding.TextUnmarshaler:
		b.bindScalar(k, v)
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		b.bindStruct(k, v)
	case reflect.Slice:
		b.bindList(k, v)
	case reflect.Map:
		b.bindMap(k, v)
	case reflect.Pointer:
		if !k.given() && len(k.names()) == 0 {
			return
		}
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		b.bind(k, v.Elem())
	default:
		b.bindScalar(k, v)
	}
}

func (b *binder) bindScalar(k key, v reflect.Value) {
	for _, n := range k.nodes {
		if !n.variable && !n.hasValue && len(n.children) > 0 {
			b.fail(key{k.path, []*node{n}}, "expected a single value, not a list or a map")
			return
		}
	}
	// A blank brings back the default.
	text := b.text(k)
	if text == "" {
		return
	}
	if expected := coerce(text, k.path, v); expected != "" {
		shown := strconv.Quote(text)
		if b.secrets[k.path] {
			shown = "the secret"
		}
		b.fail(k, "%s is not %s", shown, expected)
	}
}

// field is a struct's field under its name in a file.
type field struct {
	name  string
	value reflect.Value
	// optional fields are not shown when empty, and secret ones never.
	optional, secret bool
}

func fieldsOf(v reflect.Value) []field {
	var fields []field
	for i := range v.NumField() {
		f := v.Type().Field(i)
		switch name, options, _ := strings.Cut(f.Tag.Get("json"), ","); {
		case f.Anonymous && name == "":
			fields = append(fields, fieldsOf(v.Field(i))...)
		case f.IsExported() && name != "" && name != "-":
			fields = append(fields, field{name, v.Field(i), options != "", f.Tag.Get("secret") == "true"})
		}
	}
	return fields
}

// expectKeys refuses a value or a list where keys belong, since ignoring it
// would drop a setting. A variable may share the name by chance.
func (b *binder) expectKeys(k key) bool {
	for _, n := range k.nodes {
		if !n.variable && (n.text != "" && len(n.children) == 0 || n.byName["0"] != nil) {
			b.fail(key{k.path, []*node{n}}, "expected keys and values")
			return false
		}
	}
	return true
}

func (b *binder) bindStruct(k key, v reflect.Value) {
	if !b.expectKeys(k) {
		return
	}
	fields := fieldsOf(v)
	account, isAccount := v.Addr().Interface().(*Account)
	disabled := false
	for _, f := range fields {
		switch child := k.child(f.name); {
		case inlineFields[f.name] != nil:
		case isAccount && f.name == "labels":
			b.bindLabels(child, &account.Labels)
		case disabled && f.value.Kind() == reflect.Slice:
			// Unused accounts must not need their secrets to be within reach.
			if child.written() {
				b.notice(child, "ignored, because %s is not true", childPath(k.path, "enabled"))
			}
			child.markHandled()
		default:
			b.bind(child, f.value)
			disabled = disabled || f.name == "enabled" && f.value.IsZero()
		}
	}
	// These come last, because a file beats the inline value.
	for _, f := range fields {
		if inlineFields[f.name] != nil {
			b.bindInline(k, f, fields)
		}
	}
	if isAccount {
		b.checkAccount(k, account)
	}
	b.checkKeys(k, v.Type(), fields)
}

func (b *binder) bindMap(k key, v reflect.Value) {
	if !b.expectKeys(k) {
		return
	}
	for _, name := range k.names() {
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		entry := reflect.New(v.Type().Elem()).Elem()
		b.bind(k.child(name), entry)
		v.SetMapIndex(reflect.ValueOf(name).Convert(v.Type().Key()), entry)
	}
}

func (b *binder) bindList(k key, v reflect.Value) {
	items, mentioned := b.items(k)
	if !mentioned {
		return
	}
	// An empty list is not nil, which for some settings means the default.
	v.Set(reflect.MakeSlice(v.Type(), 0, len(items)))
	if len(items) == 0 {
		b.bindCommaList(k, v)
	}
	for i, item := range items {
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		b.bind(item, v.Index(i))
	}
}

func (b *binder) bindCommaList(k key, v reflect.Value) {
	text := b.text(k)
	if text != "" && v.Type().Elem().Kind() != reflect.String {
		b.fail(k, "expected a list, with a - before each entry")
		return
	}
	for part := range strings.SplitSeq(text, ",") {
		if part = strings.TrimSpace(part); part != "" {
			v.Set(reflect.Append(v, reflect.ValueOf(part).Convert(v.Type().Elem())))
		}
	}
}

// items returns the entries of a list, which all come from the highest source
// that mentions it. There are none if that source gives it as one value.
func (b *binder) items(k key) (items []key, mentioned bool) {
	for rank, n := range slices.Backward(k.nodes) {
		source := key{k.path, []*node{n}}
		for n.byName[strconv.Itoa(len(items))] != nil {
			items = append(items, source.child(strconv.Itoa(len(items))))
		}
		for _, child := range n.children {
			switch i, isIndex := index(child.name); {
			case isIndex && i > len(items):
				b.fail(source, "has an entry %d but no entry %d; lists do not merge, so one source must give all of it",
					i, len(items))
				return nil, false
			case !isIndex && !n.variable:
				b.fail(source, "expected a list, with a - before each entry")
				return nil, false
			}
		}
		if len(items) > 0 || n.hasValue {
			overridden := key{k.path, k.nodes[:rank]}
			// It is easy to expect a variable to change one field of one entry.
			if n.variable && len(items) > 0 && overridden.written() {
				b.notice(overridden, "replaced as a whole by %s, since lists do not merge", n.origin)
			}
			overridden.markHandled()
			return items, true
		}
	}
	return nil, false
}
