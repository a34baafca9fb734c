package account

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/clouddriver/clouddriver/internal/textfile"
	"github.com/clouddriver/clouddriver/internal/yamlfile"
)

// A file may hold a whole fleet. Contents may come from a caller, and hold one account.
const maxFileValues, maxContentsValues = 2_000_000, 200_000

// ReadKubeconfig reads a file, and makes the paths in it absolute. No error
// quotes a credential.
func ReadKubeconfig(path string) (*clientcmdapi.Config, error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	loaded, err := parseKubeconfig(path, text, maxFileValues)
	if err != nil {
		return nil, err
	}
	for _, cluster := range loaded.Clusters {
		cluster.LocationOfOrigin = path
	}
	for _, user := range loaded.AuthInfos {
		user.LocationOfOrigin = path
	}
	return loaded, clientcmd.ResolveLocalPaths(loaded)
}

// DecodeKubeconfig is ReadKubeconfig for contents that are in no file. Name is for errors.
func DecodeKubeconfig(name string, contents []byte) (*clientcmdapi.Config, error) {
	text, err := textfile.Decode(name, contents)
	if err != nil {
		return nil, err
	}
	return parseKubeconfig(name, text, maxContentsValues)
}

// parseKubeconfig checks the text as any other YAML is checked, and then lets
// client-go say what it means, so that it means what it does to kubectl.
func parseKubeconfig(name string, text []byte, maxValues int) (*clientcmdapi.Config, error) {
	limits := yamlfile.Limits{Values: maxValues, Bytes: len(text) + 4<<20, Estimate: true, Lenient: true}
	if _, err := yamlfile.Parse(name, text, limits); err != nil {
		return nil, err
	}
	loaded, err := clientcmd.Load(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a kubeconfig%s", name, cmp.Or(causeOf(err), yamlfile.LikelyCause(text)))
	}
	return loaded, nil
}

// causeOf words client-go's error afresh, since that may quote a token.
func causeOf(err error) string {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Sprintf(": %s has a value of the wrong type; text such as 123 or no needs quotes", wrong.Field)
	}
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return ": a certificate or a key is not base64"
	}
	switch message := err.Error(); {
	case strings.Contains(message, "duplicate name"):
		return ": two clusters, users or contexts have the same name"
	case strings.Contains(message, "is registered for version"):
		return ": its kind must be Config, and its apiVersion v1"
	}
	return ""
}

// mergeKubeconfigs reads those of the files that exist. As in kubectl, the first
// to give a name or a current context wins.
func mergeKubeconfigs(paths []string) (*clientcmdapi.Config, error) {
	merged := clientcmdapi.NewConfig()
	for _, path := range slices.Backward(paths) {
		loaded, err := ReadKubeconfig(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		maps.Copy(merged.Clusters, loaded.Clusters)
		maps.Copy(merged.AuthInfos, loaded.AuthInfos)
		maps.Copy(merged.Contexts, loaded.Contexts)
		merged.CurrentContext = cmp.Or(loaded.CurrentContext, merged.CurrentContext)
	}
	return merged, nil
}
