package outbound

import (
	"context"
	"encoding/base64"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/textfile"
)

const commandTimeout = time.Minute

// Secret returns the content of file without its newlines, or inline if there
// is no file. Call it on each use, so that a rotated secret takes effect.
func Secret(inline, file string) (string, error) {
	if file == "" {
		return inline, nil
	}
	data, err := textfile.ReadFile(file)
	if err != nil {
		return "", fault.New(fault.Unavailable, "read the account's credentials: %w", err)
	}
	return strings.NewReplacer("\n", "", "\r", "").Replace(string(data)), nil
}

// SecretFromCommand returns what an operator's shell command prints. An error
// names the setting, and neither the command nor its output.
func SecretFromCommand(ctx context.Context, setting, command string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	// Existing commands were written for Java's Clouddriver, which uses bash.
	shell, err := exec.LookPath("bash")
	if err != nil {
		shell = "sh"
	}
	cmd := exec.CommandContext(ctx, shell, "-c", command) //nolint:gosec // The operator writes the command.
	// A child of the shell may keep the pipe open after the shell is killed.
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		return "", fault.New(fault.Unavailable, "the account's %s failed: %w", setting, err)
	}
	return strings.TrimSpace(string(out)), nil
}

// Basic returns the header for "user:password".
func Basic(pair string) http.Header {
	return Authorization("Basic", base64.StdEncoding.EncodeToString([]byte(pair)))
}

// Authorization returns the header for a token of some scheme.
func Authorization(scheme, token string) http.Header {
	return http.Header{"Authorization": {scheme + " " + token}}
}
