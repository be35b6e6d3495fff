package wincmd

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/windows"
)

// runnable is what CreateProcess can start. The other types in PATHEXT need a
// file association.
var runnable = []string{".com", ".exe", ".bat", ".cmd"}

// lookUp finds a program in the command's own PATH, with its PATHEXT. Unlike
// cmd.exe it doesn't try the working directory, where a checkout could plant a
// git.exe.
func lookUp(name, dir string, env []string) (string, error) {
	if strings.ContainsAny(name, `\/:`) {
		return withExtension(Absolute(name, dir), env)
	}
	path, isSet := getenv(env, "PATH")
	if !isSet {
		path = systemDir()
	}
	for _, folder := range filepath.SplitList(path) {
		if folder == "" {
			continue
		}
		if file, err := withExtension(Absolute(filepath.Join(folder, name), dir), env); err == nil {
			return file, nil
		}
	}
	return "", windows.ERROR_FILE_NOT_FOUND
}

// withExtension never takes a file that has none, such as the sh script that
// lies beside npm.cmd.
func withExtension(path string, env []string) (string, error) {
	if slices.Contains(runnable, extension(path)) && isFile(path) {
		return path, nil
	}
	extensions := runnable
	if list, _ := getenv(env, "PATHEXT"); list != "" {
		extensions = strings.Split(strings.ToLower(list), ";")
	}
	for _, ext := range extensions {
		if slices.Contains(runnable, ext) && isFile(path+ext) {
			return path + ext, nil
		}
	}
	return "", windows.ERROR_FILE_NOT_FOUND
}

// extension ignores final dots and spaces, as Windows does: "x.cmd. " is a batch file.
func extension(path string) string {
	return strings.ToLower(filepath.Ext(strings.TrimRight(path, ". ")))
}

func attributes(path string) (uint32, error) {
	wide, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	return windows.GetFileAttributes(wide)
}

// isFile doesn't open the file, which fails for a Store app's alias.
func isFile(path string) bool {
	found, err := attributes(path)
	return err == nil && found&windows.FILE_ATTRIBUTE_DIRECTORY == 0
}

// Absolute resolves path as a process that stands in dir would.
func Absolute(path, dir string) string {
	volume := filepath.VolumeName(path)
	switch rest := path[len(volume):]; {
	case filepath.IsAbs(path):
	case volume != "" && !strings.EqualFold(volume, filepath.VolumeName(dir)):
	case strings.HasPrefix(rest, `\`), strings.HasPrefix(rest, "/"):
		path = filepath.VolumeName(dir) + rest
	default:
		path = filepath.Join(dir, rest)
	}
	if full, err := windows.FullPath(path); err == nil {
		return full
	}
	return path
}

func systemDir() string {
	dir, _ := windows.GetSystemDirectory() // fails only for lack of room, which x/sys makes
	return dir
}

// SystemCmd is Windows' own cmd.exe, whatever the environment says.
func SystemCmd() string { return filepath.Join(systemDir(), "cmd.exe") }

// usesCygwin says whether a program starts in the runtime of Cygwin or MSYS,
// which lies in the same folder.
func usesCygwin(program string) bool {
	dir := filepath.Dir(program)
	return isFile(dir+`\msys-2.0.dll`) || isFile(dir+`\cygwin1.dll`) ||
		// Git's bin\bash.exe hands its command line on to usr\bin\bash.exe.
		(isPosixShell(program) && isFile(dir+`\..\usr\bin\msys-2.0.dll`))
}

func isPosixShell(program string) bool {
	return slices.Contains([]string{"bash", "sh", "dash", "zsh"}, baseName(program))
}

func baseName(program string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe")
}
