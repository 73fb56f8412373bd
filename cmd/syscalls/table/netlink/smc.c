/* sock_diag for shared memory sockets (SMC), and for the protocols that lie on top of TCP. */
#include "cmd/syscalls/table/netlink/netlink.h"
#include "cmd/syscalls/table/uapi/netlink.h"

#include <sys/socket.h>

#include <linux/inet_diag.h>
#include <linux/mptcp.h>
#include <linux/smc_diag.h>
#include <linux/tls.h>

static const struct names versions =
	NAMES("TLS_???_VERSION", N(TLS_1_2_VERSION), N(TLS_1_3_VERSION));
static const struct names ciphers =
	NAMES("TLS_CIPHER_???", N(TLS_CIPHER_AES_GCM_128), N(TLS_CIPHER_AES_GCM_256),
	      N(TLS_CIPHER_AES_CCM_128), N(TLS_CIPHER_CHACHA20_POLY1305), N(TLS_CIPHER_SM4_GCM),
	      N(TLS_CIPHER_SM4_CCM), N(TLS_CIPHER_ARIA_GCM_128), N(TLS_CIPHER_ARIA_GCM_256));
static const struct names offloads = NAMES("TLS_CONF_???", N(TLS_CONF_BASE), N(TLS_CONF_SW),
					   N(TLS_CONF_HW), N(TLS_CONF_HW_RECORD));
static const struct names subflow_flags =
	NAMES("MPTCP_SUBFLOW_FLAG_???", N(MPTCP_SUBFLOW_FLAG_MCAP_REM),
	      N(MPTCP_SUBFLOW_FLAG_MCAP_LOC), N(MPTCP_SUBFLOW_FLAG_JOIN_REM),
	      N(MPTCP_SUBFLOW_FLAG_JOIN_LOC), N(MPTCP_SUBFLOW_FLAG_BKUP_REM),
	      N(MPTCP_SUBFLOW_FLAG_BKUP_LOC), N(MPTCP_SUBFLOW_FLAG_FULLY_ESTABLISHED),
	      N(MPTCP_SUBFLOW_FLAG_CONNECTED), N(MPTCP_SUBFLOW_FLAG_MAPVALID));

static const struct attrs tls_attrs =
	ATTRS("TLS_INFO_???", UNTYPED(TLS_INFO_UNSPEC), TYPED(TLS_INFO_VERSION, ENUM16(versions)),
	      TYPED(TLS_INFO_CIPHER, ENUM16(ciphers)), TYPED(TLS_INFO_TXCONF, ENUM16(offloads)),
	      TYPED(TLS_INFO_RXCONF, ENUM16(offloads)), UNTYPED(TLS_INFO_ZC_RO_TX),
	      UNTYPED(TLS_INFO_RX_NO_PAD), NEWER(TLS_INFO_TX_MAX_PAYLOAD_LEN, 7, t_u16));
static const struct attrs subflow_attrs = ATTRS(
	"MPTCP_SUBFLOW_ATTR_???", UNTYPED(MPTCP_SUBFLOW_ATTR_UNSPEC),
	TYPED(MPTCP_SUBFLOW_ATTR_TOKEN_REM, t_hex), TYPED(MPTCP_SUBFLOW_ATTR_TOKEN_LOC, t_hex),
	TYPED(MPTCP_SUBFLOW_ATTR_RELWRITE_SEQ, t_uint), TYPED(MPTCP_SUBFLOW_ATTR_MAP_SEQ, t_u64),
	TYPED(MPTCP_SUBFLOW_ATTR_MAP_SFSEQ, t_uint), TYPED(MPTCP_SUBFLOW_ATTR_SSN_OFFSET, t_uint),
	TYPED(MPTCP_SUBFLOW_ATTR_MAP_DATALEN, t_u16),
	TYPED(MPTCP_SUBFLOW_ATTR_FLAGS, FLAGS(subflow_flags)),
	TYPED(MPTCP_SUBFLOW_ATTR_ID_REM, t_u8), TYPED(MPTCP_SUBFLOW_ATTR_ID_LOC, t_u8),
	UNTYPED(MPTCP_SUBFLOW_ATTR_PAD));

const struct attrs netlink_ulp_attrs = ATTRS(
	"INET_ULP_INFO_???", UNTYPED(INET_ULP_INFO_UNSPEC), TYPED(INET_ULP_INFO_NAME, t_nl_string),
	NESTED(INET_ULP_INFO_TLS, tls_attrs), NESTED(INET_ULP_INFO_MPTCP, subflow_attrs));

static const struct names extensions = NAMES(
	"1<<SMC_DIAG_\?\?\?-1", EXTENSION(SMC_DIAG_CONNINFO), EXTENSION(SMC_DIAG_LGRINFO),
	EXTENSION(SMC_DIAG_SHUTDOWN), EXTENSION(SMC_DIAG_DMBINFO), EXTENSION(SMC_DIAG_FALLBACK));
static const struct names modes = NAMES("SMC_DIAG_MODE_???", N(SMC_DIAG_MODE_SMCR),
					N(SMC_DIAG_MODE_FALLBACK_TCP), N(SMC_DIAG_MODE_SMCD));
static const struct names states =
	NAMES("SMC_???", V(SMC_ACTIVE, 1), V(SMC_INIT, 2), V(SMC_CLOSED, 7), V(SMC_LISTEN, 10),
	      V(SMC_PEERCLOSEWAIT1, 20), V(SMC_PEERCLOSEWAIT2, 21), V(SMC_APPCLOSEWAIT1, 22),
	      V(SMC_APPCLOSEWAIT2, 23), V(SMC_APPFINCLOSEWAIT, 24), V(SMC_PEERFINCLOSEWAIT, 25),
	      V(SMC_PEERABORTWAIT, 26), V(SMC_PROCESSABORT, 27));
static const struct names roles = NAMES("SMC_???", V(SMC_CLNT, 0), V(SMC_SERV, 1));
static const struct names refusals =
	NAMES("SMC_CLC_DECL_???", V(SMC_CLC_DECL_MEM, 0x1010000),
	      V(SMC_CLC_DECL_TIMEOUT_CL, 0x2010000), V(SMC_CLC_DECL_TIMEOUT_AL, 0x2020000),
	      V(SMC_CLC_DECL_CNFERR, 0x3000000), V(SMC_CLC_DECL_PEERNOSMC, 0x3010000),
	      V(SMC_CLC_DECL_IPSEC, 0x3020000), V(SMC_CLC_DECL_NOSMCDEV, 0x3030000),
	      V(SMC_CLC_DECL_NOSMCDDEV, 0x3030001), V(SMC_CLC_DECL_NOSMCRDEV, 0x3030002),
	      V(SMC_CLC_DECL_NOISM2SUPP, 0x3030003), V(SMC_CLC_DECL_NOV2EXT, 0x3030004),
	      V(SMC_CLC_DECL_NOV2DEXT, 0x3030005), V(SMC_CLC_DECL_NOSEID, 0x3030006),
	      V(SMC_CLC_DECL_NOSMCD2DEV, 0x3030007), V(SMC_CLC_DECL_MODEUNSUPP, 0x3040000),
	      V(SMC_CLC_DECL_RMBE_EC, 0x3050000), V(SMC_CLC_DECL_OPTUNSUPP, 0x3060000),
	      V(SMC_CLC_DECL_DIFFPREFIX, 0x3070000), V(SMC_CLC_DECL_GETVLANERR, 0x3080000),
	      V(SMC_CLC_DECL_ISMVLANERR, 0x3090000), V(SMC_CLC_DECL_NOACTLINK, 0x30a0000),
	      V(SMC_CLC_DECL_NOSRVLINK, 0x30b0000), V(SMC_CLC_DECL_VERSMISMAT, 0x30c0000),
	      V(SMC_CLC_DECL_MAX_DMB, 0x30d0000), V(SMC_CLC_DECL_SYNCERR, 0x4000000),
	      V(SMC_CLC_DECL_PEERDECL, 0x5000000), V(SMC_CLC_DECL_INTERR, 0x9990000),
	      V(SMC_CLC_DECL_ERR_RTOK, 0x9990001), V(SMC_CLC_DECL_ERR_RDYLNK, 0x9990002));

static const struct type t_refusal = ENUM(refusals, .flags = TYPE_UNOFFICIAL);
static const struct type t_cursor =
	STRUCT(struct uapi_smc_diag_cursor, (reserved, t_uint), (wrap, t_uint), (count, t_uint));
static const struct type t_connection = STRUCT(
	struct uapi_smc_diag_conninfo, (token, t_uint), (sndbuf_size, t_uint), (rmbe_size, t_uint),
	(peer_rmbe_size, t_uint), (rx_prod, t_cursor), (rx_cons, t_cursor), (tx_prod, t_cursor),
	(tx_cons, t_cursor), (rx_prod_flags, t_hex), (rx_conn_state_flags, t_hex),
	(tx_prod_flags, t_hex), (tx_conn_state_flags, t_hex), (tx_prep, t_cursor),
	(tx_sent, t_cursor), (tx_fin, t_cursor));
static const struct type t_link =
	STRUCT(struct uapi_smc_diag_linkinfo, (link_id, t_uint), (ibname, t_chars),
	       (ibport, t_uint), (gid, t_chars), (peer_gid, t_chars));
static const struct type t_links =
	STRUCT(struct uapi_smc_diag_lgrinfo, (lnk, ARRAY(t_link, CONST(1))), (role, ENUM(roles)));
static const struct type t_buffers =
	STRUCT(struct uapi_smcd_diag_dmbinfo, (linkid, t_uint), (peer_gid, t_hex), (my_gid, t_hex),
	       (token, t_hex), (peer_token, t_hex));
static const struct type t_fallback =
	STRUCT(struct uapi_smc_diag_fallback, (reason, t_refusal), (peer_diagnosis, t_refusal));

static const struct attrs smc_attrs =
	ATTRS("SMC_DIAG_???", UNTYPED(SMC_DIAG_NONE), TYPED(SMC_DIAG_CONNINFO, t_connection),
	      TYPED(SMC_DIAG_LGRINFO, t_links), TYPED(SMC_DIAG_SHUTDOWN, t_shutdown),
	      TYPED(SMC_DIAG_DMBINFO, t_buffers), TYPED(SMC_DIAG_FALLBACK, t_fallback));

const struct message netlink_smc_request = { &STRUCT(
	struct uapi_smc_diag_req, (diag_family, t_family), (diag_ext, FLAGS(extensions)),
	(id, t_socket_id)) };
const struct message netlink_smc_reply = {
	&STRUCT(struct uapi_smc_diag_msg, (diag_family, t_family), (diag_state, ENUM(states)),
		(diag_fallback, ENUM(modes)), (diag_shutdown, t_uint), (id, t_socket_id),
		(diag_uid, t_uint), (diag_inode, t_u64)),
	&smc_attrs,
};
