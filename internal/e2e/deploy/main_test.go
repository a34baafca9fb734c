package deploy_test

import (
	"testing"

	"github.com/clouddriver/clouddriver/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }
