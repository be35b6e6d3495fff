module github.com/pinfold-dev/pinfold

go 1.26.0

require (
	github.com/charmbracelet/x/ansi v0.12.2
	github.com/ebitengine/purego v0.11.3
	github.com/go-json-experiment/json v1.27.2
	github.com/segmentio/asm v1.2.1
	github.com/spf13/cobra v1.10.2
	github.com/spf13/pflag v1.1.0
	github.com/stretchr/testify v1.12.1
	github.com/tetratelabs/wazero v1.12.0
	go.yaml.in/yaml/v3 v3.0.5
	golang.org/x/sys v0.51.0
	golang.org/x/text v0.45.0
)

require github.com/inconshreveable/mousetrap v1.1.0 // indirect
