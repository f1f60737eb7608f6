// rnr_job DEVICE: sends to a queue pair of its own that has no receive posted, and says how that
// failed. It then makes the file "failed", and keeps its queue pair until it is killed.
#include <infiniband/verbs.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr int kGidIndex = 1;  // That of the IPv4 address.

void need(bool done, const char* what) {
  if (done) return;
  std::perror(what);
  std::exit(2);
}

ibv_context* open_adapter(const char* name) {
  ibv_device** device = ibv_get_device_list(nullptr);
  while (device && *device && std::strcmp(ibv_get_device_name(*device), name) != 0) ++device;
  need(device && *device, name);
  return ibv_open_device(*device);
}

void connect_to_itself(ibv_qp* pair) {
  ibv_qp_attr settings{};
  settings.qp_state = IBV_QPS_INIT;
  settings.port_num = 1;
  need(ibv_modify_qp(pair, &settings,
                     IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) == 0,
       "INIT");
  settings.qp_state = IBV_QPS_RTR;
  settings.path_mtu = IBV_MTU_1024;
  settings.dest_qp_num = pair->qp_num;
  settings.min_rnr_timer = 1;
  settings.ah_attr.is_global = settings.ah_attr.port_num = settings.ah_attr.grh.hop_limit = 1;
  settings.ah_attr.grh.sgid_index = kGidIndex;
  need(ibv_query_gid(pair->context, 1, kGidIndex, &settings.ah_attr.grh.dgid) == 0, "GID");
  need(ibv_modify_qp(pair, &settings,
                     IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                         IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) == 0,
       "RTR");
  settings.qp_state = IBV_QPS_RTS;
  settings.timeout = 20;
  settings.retry_cnt = 7;
  settings.rnr_retry = 2;
  need(ibv_modify_qp(pair, &settings,
                     IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                         IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC) == 0,
       "RTS");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  ibv_context* adapter = open_adapter(argv[1]);
  ibv_qp_init_attr shape{};
  shape.send_cq = shape.recv_cq = ibv_create_cq(adapter, 4, nullptr, nullptr, 0);
  shape.cap = {1, 1, 1, 1, 0};
  shape.qp_type = IBV_QPT_RC;
  ibv_qp* pair = ibv_create_qp(ibv_alloc_pd(adapter), &shape);
  need(pair != nullptr, "queue pair");
  connect_to_itself(pair);
  ibv_send_wr request{};
  request.opcode = IBV_WR_SEND;
  request.send_flags = IBV_SEND_SIGNALED;
  ibv_send_wr* refused = nullptr;
  need(ibv_post_send(pair, &request, &refused) == 0, "send");
  ibv_wc completion{};
  alarm(120);
  while (ibv_poll_cq(shape.send_cq, 1, &completion) == 0) usleep(1000);
  std::fprintf(stderr, "send failed: %s\n", ibv_wc_status_str(completion.status));
  std::fclose(std::fopen("failed", "w"));
  pause();
}
