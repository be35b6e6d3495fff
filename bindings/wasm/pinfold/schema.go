package pinfold

import (
	"encoding"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// schema is the part of JSON Schema that a Go type can express.
type schema struct {
	Type                 string             `json:"type,omitzero"`
	Description          string             `json:"description,omitzero"`
	Items                *schema            `json:"items,omitzero"`
	Properties           map[string]*schema `json:"properties,omitzero"`
	Required             []string           `json:"required,omitzero"`
	AdditionalProperties any                `json:"additionalProperties,omitzero"`

	requiredFields [][]int
	// deep says that something below the properties is required.
	deep bool
}

// schemaOf describes t. A type that contains itself, which outer shows, is
// left open from there on, and so is one that decodes itself.
func schemaOf(t reflect.Type, outer []reflect.Type) *schema {
	if slices.Contains(outer, t) {
		return &schema{}
	}
	outer = append(outer, t)
	switch reflect.New(t).Interface().(type) {
	case encoding.TextUnmarshaler:
		return &schema{Type: "string"}
	case json.Unmarshaler, json.UnmarshalerFrom:
		return &schema{}
	}
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return schemaOf(t.Elem(), outer)
	case kind == reflect.Bool:
		return &schema{Type: "boolean"}
	case kind >= reflect.Int && kind <= reflect.Uintptr:
		return &schema{Type: "integer"}
	case kind == reflect.Float32, kind == reflect.Float64:
		return &schema{Type: "number"}
	case kind == reflect.String:
		return &schema{Type: "string"}
	case kind == reflect.Slice, kind == reflect.Array:
		if t.Elem() == reflect.TypeFor[byte]() {
			return &schema{Type: "string"} // in base64
		}
		items := schemaOf(t.Elem(), outer)
		return &schema{Type: "array", Items: items, deep: items.requires()}
	case kind == reflect.Map:
		values := schemaOf(t.Elem(), outer)
		return &schema{Type: "object", AdditionalProperties: values, deep: values.requires()}
	case kind == reflect.Struct:
		s := &schema{Type: "object", Properties: map[string]*schema{}, AdditionalProperties: false}
		s.addFields(t, nil, outer)
		return s
	}
	return &schema{}
}

func (s *schema) addFields(t reflect.Type, path []int, outer []reflect.Type) {
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		parts := strings.Split(tag, ",")
		name, options := parts[0], parts[1:]
		index := slices.Concat(path, field.Index)
		if field.Anonymous && name == "" {
			embedded := field.Type
			if embedded.Kind() == reflect.Pointer {
				embedded = embedded.Elem()
			}
			if embedded.Kind() == reflect.Struct && !slices.Contains(outer, embedded) {
				s.addFields(embedded, index, append(outer, embedded))
			}
			continue
		}
		if !field.IsExported() || tag == "-" {
			continue
		}
		if name == "" {
			name = field.Name
		}
		property := schemaOf(field.Type, outer)
		if slices.Contains(options, "string") && (property.Type == "integer" || property.Type == "number") {
			property.Type = "string"
		}
		property.Description = field.Tag.Get("description")
		s.Properties[name] = property
		s.deep = s.deep || property.requires()
		if field.Type.Kind() != reflect.Pointer && !slices.Contains(options, "omitzero") && !slices.Contains(options, "omitempty") {
			s.Required = append(s.Required, name)
			s.requiredFields = append(s.requiredFields, index)
		}
	}
}

func (s *schema) requires() bool { return s.deep || len(s.Required) > 0 }

// missing names a required property that arguments lack, if there is one. A
// field of decoded that isn't zero was given, which mostly saves a second parse.
func (s *schema) missing(arguments []byte, decoded reflect.Value) string {
	isZero := func(index []int) bool {
		field, err := decoded.FieldByIndexErr(index)
		return err != nil || field.IsZero()
	}
	if !s.deep && decoded.Kind() == reflect.Struct && !slices.ContainsFunc(s.requiredFields, isZero) {
		return ""
	}
	return s.missingIn(arguments)
}

func (s *schema) missingIn(value jsontext.Value) string {
	var members map[string]jsontext.Value
	var items []jsontext.Value
	switch {
	case !s.requires():
	case json.Unmarshal(value, &items) == nil:
		for i, item := range items {
			if name := s.Items.missingIn(item); name != "" {
				return strconv.Itoa(i) + "/" + name
			}
		}
	case json.Unmarshal(value, &members) == nil:
		for _, name := range s.Required {
			if member, given := members[name]; !given || member.Kind() == 'n' {
				return name
			}
		}
		for key, member := range members {
			inner, isMap := s.AdditionalProperties.(*schema)
			if !isMap {
				inner = s.Properties[key]
			}
			if inner == nil {
				continue
			}
			if name := inner.missingIn(member); name != "" {
				return key + "/" + name
			}
		}
	}
	return ""
}
