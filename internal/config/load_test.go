package config

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestFlagsBeatVariablesBeatFiles(t *testing.T) {
	file := filepath.Join(t.TempDir(), "c.yml")
	if err := os.WriteFile(file, []byte("clouddriver: {listen: ':1', log.level: warn, tasks: {lease: 1s}}\nkubernetes.accounts: [{name: a}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := Load(t.Context(), Sources{Flags: map[string]string{"config": file, "listen": ":3"}, Environ: []string{"CLOUDDRIVER_LISTEN=:2", "CLOUDDRIVER_TASK_LEASE=2s", "CLOUDDRIVER_PORT=tcp://127.0.0.1:1"}})
	if err != nil {
		t.Fatal(err)
	}
	if s := c.Service; s.Listen != ":3" || s.Log.Level != "warn" || s.Tasks.Lease != Duration(2*time.Second) || c.Kubernetes.Accounts[0].Name != "a" {
		t.Errorf("got %+v", c)
	}
}
