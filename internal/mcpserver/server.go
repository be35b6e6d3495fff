// Package mcpserver serves a Shell's tools, and plugins' tools, over MCP. Only the
// pinfold command imports it, which keeps the SDK out of the library.
package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pinfold-dev/pinfold/internal/tools"
	"github.com/pinfold-dev/pinfold/internal/version"
	"github.com/pinfold-dev/pinfold/wasmhost"
)

// Server has the tools of one session.
type Server struct {
	sdk *mcp.Server
	// owners says where each tool comes from.
	owners map[string]string
}

// New returns a server without tools.
func New() *Server {
	options := &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}}
	return &Server{mcp.NewServer(&mcp.Implementation{Name: "pinfold", Version: version.Number}, options), map[string]string{}}
}

// AddShell adds the four tools.
func (s *Server) AddShell(set *tools.Set) error {
	for _, tool := range set.Tools() {
		if err := s.add("the shell", tool, func(ctx context.Context, arguments []byte) (tools.Reply, error) {
			return set.Call(ctx, tool.Name, arguments)
		}); err != nil {
			return err
		}
	}
	return nil
}

// AddPlugin adds a plugin's tools. Their JSON is the text, and a string stands for itself.
func (s *Server) AddPlugin(name string, plugin *wasmhost.Plugin) error {
	for _, tool := range plugin.Tools() {
		described := tools.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema}
		if err := s.add("the plugin "+name, described, func(ctx context.Context, arguments []byte) (tools.Reply, error) {
			answer, err := plugin.Call(ctx, tool.Name, arguments)
			reply := tools.Reply{Text: string(answer)}
			_ = json.Unmarshal(answer, &reply.Text) // any other value leaves it as it is
			return reply, err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) add(owner string, tool tools.Tool, call func(context.Context, []byte) (tools.Reply, error)) (err error) {
	if other, taken := s.owners[tool.Name]; taken {
		return fmt.Errorf("two tools are named %s: one of %s, and one of %s", tool.Name, other, owner)
	}
	s.owners[tool.Name] = owner
	defer func() {
		if refusal := recover(); refusal != nil { // which is how the SDK rejects a schema
			err = fmt.Errorf("MCP can't serve a tool of %s: %v", owner, refusal)
		}
	}()
	described := &mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: objectSchema(tool.InputSchema)}
	s.sdk.AddTool(described, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		arguments := request.Params.Arguments
		if string(arguments) == "null" {
			arguments = nil
		}
		reply, err := call(ctx, arguments)
		if err != nil {
			reply = tools.Reply{Text: "Error: " + err.Error(), IsError: true}
		}
		// Text alone: given structured content too, clients drop one of the two.
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: reply.Text}}, IsError: reply.IsError}, nil
	})
	return nil
}

// objectSchema adds the type, which MCP demands and a plugin may leave out.
func objectSchema(schema []byte) any {
	var members map[string]json.RawMessage
	if json.Unmarshal(schema, &members) != nil || members["type"] != nil {
		return json.RawMessage(schema)
	}
	members["type"] = json.RawMessage(`"object"`)
	return members
}

// Serve returns when the input ends, the output fails or ctx ends. It waits for no
// call, since the client may have stopped reading: the caller ends the jobs.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	lines := newLines(in, out)
	if _, err := s.sdk.Connect(ctx, lines, nil); err != nil {
		return err
	}
	select {
	case <-lines.ended:
	case <-ctx.Done():
	}
	return nil
}
