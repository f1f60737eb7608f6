// This is preloaded into the health check. It writes the class and method of each datagram that is
// sent to the file TAP_LOG. With TAP_DROP_PORT_FILTER set, it makes OpenSM answer like an
// administrator that ignores the PortGID of a query. With TAP_PROTECTED_SWITCH=N, subnet
// management packets of N hops or more get no answer, as from a switch that wants an M_Key. Each of
// the kernel's retries would be a trap too, so those are then logged.
#include <dlfcn.h>
#include <infiniband/umad.h>
#include <infiniband/umad_sa.h>
#include <infiniband/umad_sa_mcm.h>
#include <infiniband/umad_sm.h>

#include <cstdio>
#include <cstdlib>

extern "C" [[gnu::visibility("default")]] int umad_send(int portid, int agentid, void* umad,
                                                        int length, int timeout_ms, int retries) {
  auto* packet = static_cast<umad_sa_packet*>(umad_get_mad(umad));
  const char* protected_from = std::getenv("TAP_PROTECTED_SWITCH");
  const bool is_dropped =
      protected_from && packet->mad_hdr.mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE &&
      static_cast<umad_smp*>(umad_get_mad(umad))->hop_cnt >= protected_from[0] - '0';
  if (const char* path = std::getenv("TAP_LOG")) {
    if (std::FILE* log = std::fopen(path, "ae")) {
      for (int sent = 0; sent <= (is_dropped ? retries : 0); ++sent)
        std::fprintf(log, "%#x:%#x%s\n", packet->mad_hdr.mgmt_class, packet->mad_hdr.method,
                     is_dropped ? ":dropped" : "");
      std::fclose(log);
    }
  }
  if (std::getenv("TAP_DROP_PORT_FILTER") && packet->mad_hdr.mgmt_class == UMAD_CLASS_SUBN_ADM) {
    packet->comp_mask &= ~htobe64(UMAD_SA_MCM_COMP_MASK_PORT_GID);
  }
  if (is_dropped) return 0;
  const auto send = reinterpret_cast<decltype(&umad_send)>(dlsym(RTLD_NEXT, "umad_send"));
  return send(portid, agentid, umad, length, timeout_ms, retries);
}
