package spill

import (
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

const errTooLarge = windows.ERROR_FILE_TOO_LARGE

func allowedSize() int64 { return math.MaxInt64 }

func open(path string, _ []string) (*os.File, error) {
	handle, err := openHandle(path)
	if err != nil {
		return nil, refusal(path, err)
	}
	return os.NewFile(uintptr(handle), path), nil
}

// unlock has nothing to do: the handle's sharing mode is the lock.
func unlock(*os.File) {}

func openHandle(path string) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return 0, err
	}
	// The counterpart of 0600: all access for this user, and nothing inherited.
	sid := user.User.Sid.String()
	private, err := windows.SecurityDescriptorFromString("O:" + sid + "D:P(A;;FA;;;" + sid + ")")
	if err != nil {
		return 0, err
	}
	attributes := &windows.SecurityAttributes{SecurityDescriptor: private}
	attributes.Length = uint32(unsafe.Sizeof(*attributes))

	// Race: none, since the open changes nothing that exists, and every check
	// is made on the handle. A link is opened itself, and the server of a named
	// pipe can't impersonate an anonymous client.
	handle, err := windows.CreateFile(name,
		windows.GENERIC_WRITE|windows.FILE_READ_ATTRIBUTES|windows.READ_CONTROL|windows.WRITE_DAC,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE, // no second writer, such as another job
		attributes, windows.OPEN_ALWAYS,
		windows.FILE_ATTRIBUTE_NORMAL|windows.FILE_FLAG_OPEN_REPARSE_POINT|windows.SECURITY_SQOS_PRESENT|windows.SECURITY_ANONYMOUS, 0)
	if err != nil {
		return 0, err
	}
	if err := claim(handle, user.User.Sid, private); err != nil {
		_ = windows.CloseHandle(handle)
		return 0, err
	}
	return handle, nil
}

// claim empties the file and makes it private, if it is fit for that.
func claim(handle windows.Handle, user *windows.SID, private *windows.SECURITY_DESCRIPTOR) error {
	if kind, err := windows.GetFileType(handle); err != nil || kind != windows.FILE_TYPE_DISK {
		return errNotRegular
	}
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(handle, &info); err != nil {
		return err
	}
	if info.FileAttributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0 {
		return errSymlink
	}
	if info.NumberOfLinks > 1 {
		return errHardLink
	}
	var volumeFlags uint32
	err := windows.GetVolumeInformationByHandle(handle, nil, 0, nil, nil, &volumeFlags, nil, 0)
	// FAT has neither owners nor access lists.
	if err != nil || volumeFlags&windows.FILE_PERSISTENT_ACLS != 0 {
		if err := restrict(handle, user, private); err != nil {
			return err
		}
	}
	return windows.SetEndOfFile(handle)
}

func restrict(handle windows.Handle, user *windows.SID, private *windows.SECURITY_DESCRIPTOR) error {
	present, err := windows.GetSecurityInfo(handle, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	owner, _, err := present.Owner()
	if err != nil {
		return err
	}
	if owner == nil || !owner.Equals(user) && !ownedAsAdministrator(owner) {
		return errNotOurs
	}
	list, _, err := private.DACL()
	if err != nil {
		return err
	}
	return windows.SetSecurityInfo(handle, windows.SE_FILE_OBJECT,
		windows.DACL_SECURITY_INFORMATION|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, list, nil)
}

// ownedAsAdministrator allows for an elevated process, whose files belong to its group.
func ownedAsAdministrator(owner *windows.SID) bool {
	return owner.IsWellKnown(windows.WinBuiltinAdministratorsSid) && windows.GetCurrentProcessToken().IsElevated()
}
