// Each directory beside this file is a build of it, with the macro of the directory's name in capitals:
//   bf-p4c -g --target tofino --arch tna -DDEAD_WRITE -o dead_write rewrites.p4
// A directory `*-rewritten` also has -DREWRITTEN. The builds keep only the files and keys that stagefit reads.
#include <core.p4>
#include <tna.p4>

header tags_h { bit<8> kind; bit<8> mode; bit<32> flow; bit<32> a1; bit<32> a2; bit<32> b1; bit<32> b2; bit<32> c1; bit<32> port; bit<32> queue; }
header address_h { bit<32> address; }
struct headers_t { tags_h tags; address_h v4; address_h v6; address_h tunnel; }
struct empty_t {}

#define LOOKUP(name, input, output) \
    action set_##name(bit<32> value) { hdr.tags.output = value; } \
    table name { key = { hdr.tags.input : exact; } actions = { set_##name; } size = 1024; }

parser IngressParser(packet_in packet, out headers_t hdr, out empty_t meta, out ingress_intrinsic_metadata_t intrinsic) {
    state start {
        packet.extract(intrinsic);
        packet.advance(PORT_METADATA_SIZE);
        packet.extract(hdr.tags);
        packet.extract(hdr.tunnel);
        transition select(hdr.tags.kind) { 4: v4; 6: v6; default: accept; }
    }
    state v4 { packet.extract(hdr.v4); transition accept; }
    state v6 { packet.extract(hdr.v6); transition accept; }
}

control Ingress(inout headers_t hdr, inout empty_t meta, in ingress_intrinsic_metadata_t intrinsic,
        in ingress_intrinsic_metadata_from_parser_t from_parser, inout ingress_intrinsic_metadata_for_deparser_t for_deparser,
        inout ingress_intrinsic_metadata_for_tm_t for_tm) {
    LOOKUP(find_a, flow, a1)
    LOOKUP(find_b, flow, b1)
    LOOKUP(find_c, flow, c1)
    LOOKUP(send_a, a1, port)
    LOOKUP(send_b, b1, port)
    LOOKUP(send_c, c1, port)
    LOOKUP(refine_a, a1, a2)
    LOOKUP(refine_b, b1, b2)
    LOOKUP(forward_a, a2, port)
    LOOKUP(enqueue_b, b2, queue)

    action strip_tunnel(bit<32> value) {
        hdr.tags.a1 = value;
#ifndef REWRITTEN
        hdr.tunnel.setInvalid();
#endif
    }
    table tunnels { key = { hdr.tags.flow : exact; } actions = { strip_tunnel; } size = 1024; }
    action add_tunnel(bit<32> address) {
        hdr.tunnel.setValid();
        hdr.tunnel.address = address;
    }

    action set_port(bit<32> value) { hdr.tags.port = value; }
    table first_acl { key = { hdr.tags.a1 : exact; } actions = { set_port; } size = 1024; }
#ifdef REWRITTEN
    @ignore_table_dependency("Ingress.first_acl")
#endif
    table second_acl { key = { hdr.tags.b1 : exact; } actions = { set_port; } size = 1024; }

    apply {
#if defined(MISSING_ELSE)
#ifdef REWRITTEN
#define ELSE else
#else
#define ELSE
#endif
        if (hdr.tags.kind == 1) { find_a.apply(); send_a.apply(); }
        ELSE if (hdr.tags.kind == 2) { find_b.apply(); send_b.apply(); }
        ELSE if (hdr.tags.kind > 2 && hdr.tags.mode == 0) { find_c.apply(); send_c.apply(); }
#elif defined(EARLY_RETURN) && defined(REWRITTEN)
        if (hdr.tags.kind == 1 && hdr.tags.mode == 1) {
            find_a.apply();
            send_a.apply();
        } else {
            find_b.apply();
            send_b.apply();
        }
#elif defined(EARLY_RETURN)
        if (hdr.tags.kind == 1) {
            if (hdr.tags.mode == 1) {
                find_a.apply();
                send_a.apply();
                return;
            }
        }
        find_b.apply();
        send_b.apply();
#elif defined(EXCLUSIVE_TABLES)
        if (hdr.tags.kind == 1) { first_acl.apply(); }
        find_c.apply();
        if (hdr.tags.kind == 2) { second_acl.apply(); }
#elif defined(DEAD_WRITE)
        if (tunnels.apply().hit) {
            if (hdr.v4.isValid()) {
                add_tunnel(4);
            } else if (hdr.v6.isValid()) {
                add_tunnel(6);
            }
        }
#elif defined(NESTED_STATEMENT)
        if (hdr.tags.kind == 1) {
            find_a.apply();
            refine_a.apply();
#ifdef REWRITTEN
        }
        if (hdr.tags.kind == 1) {
#endif
            forward_a.apply();
        }
        if (hdr.tags.mode == 1) {
            find_b.apply();
            refine_b.apply();
            enqueue_b.apply();
        }
#endif
    }
}

control IngressDeparser(packet_out packet, inout headers_t hdr, in empty_t meta,
        in ingress_intrinsic_metadata_for_deparser_t for_deparser) {
    apply { packet.emit(hdr); }
}

parser EgressParser(packet_in packet, out empty_t hdr, out empty_t meta, out egress_intrinsic_metadata_t intrinsic) {
    state start { packet.extract(intrinsic); transition accept; }
}

control Egress(inout empty_t hdr, inout empty_t meta, in egress_intrinsic_metadata_t intrinsic,
        in egress_intrinsic_metadata_from_parser_t from_parser, inout egress_intrinsic_metadata_for_deparser_t for_deparser,
        inout egress_intrinsic_metadata_for_output_port_t for_port) {
    apply {}
}

control EgressDeparser(packet_out packet, inout empty_t hdr, in empty_t meta,
        in egress_intrinsic_metadata_for_deparser_t for_deparser) {
    apply {}
}

Pipeline(IngressParser(), Ingress(), IngressDeparser(), EgressParser(), Egress(), EgressDeparser()) pipe;
Switch(pipe) main;
