package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/clouddriver/clouddriver/internal/textfile"
)

// stockFolder is where Spinnaker's installers mount the configuration.
const stockFolder = "/opt/spinnaker/config"

// Both lists are in rising precedence.
var (
	baseNames  = []string{"spinnaker", "clouddriver"}
	extensions = []string{".yaml", ".yml", ".properties"}
)

// fileSet finds Spinnaker's files and puts their documents in Spring's order.
type fileSet struct {
	env *environment
	// above holds the sources that beat files.
	above []*node
	// folder is the location that was given, if it is a folder.
	folder string
	// profiles is nil on the first pass, which looks for the active ones.
	profiles []string
	parsed   map[string][]*node
	taken    map[string]bool
	trees    []*node

	read    []string
	notices []string
}

func newFileSet(env *environment, above []*node) *fileSet {
	return &fileSet{env: env, above: above, parsed: map[string][]*node{}}
}

// load returns the active documents in rising precedence.
func (f *fileSet) load(location string) ([]*node, error) {
	if location != "" {
		info, err := os.Stat(location)
		if err != nil {
			return nil, fmt.Errorf("read the configuration: %w", err)
		}
		if info.IsDir() {
			f.folder = location
		}
	}
	err := f.pass(location)
	if err != nil {
		return nil, err
	}
	if f.profiles, err = f.activeProfiles(); err != nil {
		return nil, err
	}
	err = f.pass(location)
	return f.trees, err
}

// pass collects the documents that are active under the profiles known so far.
func (f *fileSet) pass(location string) (err error) {
	f.trees, f.notices, f.taken = nil, nil, map[string]bool{}
	if f.folder != "" {
		err = f.addFolders(f.folder)
	} else if location != "" {
		err = f.addFile(location)
	}
	for _, name := range []string{"location", "additionalLocation", "import"} {
		if err == nil {
			err = f.addImports(key{nodes: f.above}.at("spring.config."+name), "")
		}
	}
	return err
}

// binder reads the settings that steer the search, from what is known so far.
func (f *fileSet) binder() (*binder, key) {
	root := key{nodes: slices.Concat([]*node{implied(f.env)}, f.trees, f.above)}
	return newBinder(resolver{root: root, env: f.env}), root
}

// note adds a path to those that are watched for changes.
func (f *fileSet) note(path string) {
	if path = filepath.Clean(path); !slices.Contains(f.read, path) {
		f.read = append(f.read, path)
	}
}

// suffixes returns the endings of the plain file and of each profile's.
func (f *fileSet) suffixes() []string {
	suffixes := []string{""}
	for _, profile := range f.profiles {
		suffixes = append(suffixes, "-"+profile)
	}
	return suffixes
}

func (f *fileSet) addFolders(folders ...string) error {
	for _, suffix := range f.suffixes() {
		for _, folder := range folders {
			f.note(folder)
			for _, base := range baseNames {
				for _, extension := range extensions {
					if err := f.addFromFolder(folder, base, suffix+extension); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

func (f *fileSet) addFromFolder(folder, base, ending string) error {
	// Spring Cloud Config is set up from files of its own.
	if path := filepath.Join(folder, base+"config"+ending); !missing(path) {
		trees, err := f.parse(path)
		if err != nil {
			return err
		}
		if k := (key{nodes: trees}).at("spring.cloud.config"); usesCloudConfig(k) {
			return fmt.Errorf("%s: %s", k, noCloudConfig)
		}
		if (key{nodes: trees}).written() {
			f.notices = append(f.notices, path+": ignored, as it is meant for Spring Cloud Config")
		}
	}
	if path := filepath.Join(folder, base+ending); !missing(path) {
		return f.addFile(path)
	}
	return nil
}

// missing is false for a file that is there and cannot be read, so that it
// fails instead of being passed over.
func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (f *fileSet) parse(path string) ([]*node, error) {
	if trees, known := f.parsed[path]; known {
		return trees, nil
	}
	f.note(path)
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parse := parseYAML
	if strings.EqualFold(filepath.Ext(path), ".properties") {
		parse = parseProperties
	}
	trees, err := parse(path, text)
	if err != nil {
		return nil, err
	}
	f.parsed[path] = trees
	return trees, nil
}

// addFile adds a file once, however often it is imported.
func (f *fileSet) addFile(path string) error {
	identity, err := filepath.Abs(path)
	if err != nil || f.taken[identity] {
		return err
	}
	f.taken[identity] = true
	trees, err := f.parse(path)
	if err != nil {
		return err
	}
	for _, tree := range trees {
		document := key{nodes: []*node{tree}}
		active, err := f.active(document)
		if err != nil {
			return err
		}
		if !active {
			continue
		}
		f.trees = append(f.trees, tree)
		if err := f.addImports(document.at("spring.config.import"), filepath.Dir(path)); err != nil {
			return err
		}
	}
	return nil
}

func (f *fileSet) addImports(k key, from string) error {
	if len(k.nodes) == 0 {
		return nil
	}
	b, _ := f.binder()
	for _, group := range read[[]string](b, k) {
		for location := range strings.SplitSeq(group, ";") {
			if err := f.addImport(k, strings.TrimSpace(location), from); err != nil {
				return fmt.Errorf("%s: %w", k, err)
			}
		}
	}
	return errors.Join(b.errs...)
}

var locationScheme = regexp.MustCompile(`^[a-z][a-z0-9-]+:`)

func (f *fileSet) addImport(k key, location, from string) error {
	location, optional := strings.CutPrefix(location, "optional:")
	switch scheme := locationScheme.FindString(location); scheme {
	case "":
		if location == "" {
			return nil
		}
	case "file:":
		// Spring takes these as relative to the working directory.
		location, from = strings.TrimPrefix(location, scheme), ""
	case "classpath:":
		f.notices = append(f.notices, fmt.Sprintf("%s: %s is ignored, as there is no class path", k, location))
		return nil
	case "configserver:":
		return errors.New(noCloudConfig)
	default:
		return fmt.Errorf("%s imports are not supported; only files and folders are", scheme)
	}

	path := filepath.Clean(location)
	// The stock files import by absolute path. A copy of the folder must mean
	// the same as the original, or it would lose its database unseen.
	if rest, stock := strings.CutPrefix(path+"/", stockFolder+"/"); stock && f.folder != "" {
		path = filepath.Join(f.folder, rest)
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(from, path)
	}
	found, err := f.expand(path)
	if err != nil {
		return err
	}
	if len(found) == 0 && !optional {
		return fmt.Errorf("%s does not exist; write optional: before it if that is allowed", path)
	}
	if len(found) > 0 && isFolder(found[0]) {
		return f.addFolders(found...)
	}
	return f.addWithProfiles(found)
}

func (f *fileSet) addWithProfiles(files []string) error {
	for _, suffix := range f.suffixes() {
		for _, file := range files {
			extension := filepath.Ext(file)
			if path := strings.TrimSuffix(file, extension) + suffix + extension; !missing(path) {
				if err := f.addFile(path); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// expand returns what exists of a path, in which * stands for any one folder.
func (f *fileSet) expand(path string) ([]string, error) {
	parent, rest, wild := strings.Cut(path, "*")
	if !wild {
		if missing(path) {
			// It may appear later, which a watch of its folder would see.
			if folder := filepath.Dir(path); isFolder(folder) {
				f.note(folder)
			}
			return nil, nil
		}
		return []string{path}, nil
	}
	_, before := filepath.Split(parent)
	wholeName := before == "" && (rest == "" || os.IsPathSeparator(rest[0]))
	if !wholeName || strings.Contains(rest, "*") {
		return nil, fmt.Errorf("%s: * can stand only for one whole folder name", path)
	}
	if parent = filepath.Clean(parent); missing(parent) {
		return nil, nil
	}
	f.note(parent)
	entries, err := os.ReadDir(parent)
	var found []string
	for _, entry := range entries {
		// A mounted ConfigMap keeps a second copy of itself in ..data.
		folder := filepath.Join(parent, entry.Name())
		if !strings.HasPrefix(entry.Name(), "..") && isFolder(folder) && !missing(folder+rest) {
			found = append(found, folder+rest)
		}
	}
	return found, err
}
