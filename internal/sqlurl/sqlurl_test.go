package sqlurl_test

import (
	"strings"
	"testing"

	"github.com/stockgate/stockgate/internal/sqlurl"
)

const shop = "mysql://user:s3cret@db/shop?"

func TestOtherClientsMySQLParametersAreRefused(t *testing.T) {
	for _, parameter := range []string{
		"ssl-mode=REQUIRED", "sslmode=require", "sslMode=VERIFY_CA", "ssl_mode=REQUIRED", "ssl_ca=/ca.pem", "ssl=true", "useSSL=false",
		"serverTimezone=Asia/Shanghai", "characterEncoding=utf8", "allowPublicKeyRetrieval=true", "reconnect=true", "parsetime=true",
		"connection_limit=5", "connect_timeout=5", "unix_socket=/s", "password=s3cret", "TLS=true", "verify-server_cert=1", "strict=true",
	} {
		name, _, _ := strings.Cut(parameter, "=")
		_, err := sqlurl.MySQL(shop + "timeout=1s&" + parameter)
		if err == nil || !strings.Contains(err.Error(), `"`+name+`"`) || !strings.Contains(err.Error(), "tls=true") || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gave %v", parameter, err)
		}
	}
}

func TestTheDriversParametersAndSessionVariablesAreTaken(t *testing.T) {
	for _, parameter := range []string{
		"", "tls=skip-verify", "parseTime=true&loc=Local", "charset=utf8mb4&collation=utf8mb4_bin", "socket=/s", "readTimeout=1s",
		"autocommit=1", "AUTOCOMMIT=1", "wait_timeout=60", "SQL_MODE=%27%27", "time_zone=%27%2B08:00%27",
	} {
		if _, err := sqlurl.MySQL(shop + parameter); err != nil {
			t.Errorf("%s gave %v", parameter, err)
		}
	}
}
