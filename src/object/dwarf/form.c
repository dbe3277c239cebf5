// SPDX-License-Identifier: Apache-2.0
// form.c - the table of attribute forms.
#include "object/dwarf/form.h"

const tp_dwarf_form tp_dwarf_standard_forms[DW_FORM_addrx4 + 1] = {
    [0] = {TP_LAYOUT_UNKNOWN},
    [DW_FORM_addr] = {TP_LAYOUT_ADDRESS, TP_VALUE_ADDRESS},
    [2] = {TP_LAYOUT_UNKNOWN},
    [DW_FORM_block2] = {TP_LAYOUT_BLOCK2, TP_VALUE_BLOCK},
    [DW_FORM_block4] = {TP_LAYOUT_BLOCK4, TP_VALUE_BLOCK},
    [DW_FORM_data2] = {2, TP_VALUE_NUMBER},
    [DW_FORM_data4] = {4, TP_VALUE_NUMBER},
    [DW_FORM_data8] = {8, TP_VALUE_NUMBER},
    [DW_FORM_string] = {TP_LAYOUT_STRING, TP_VALUE_STRING},
    [DW_FORM_block] = {TP_LAYOUT_BLOCK, TP_VALUE_BLOCK},
    [DW_FORM_block1] = {TP_LAYOUT_BLOCK1, TP_VALUE_BLOCK},
    [DW_FORM_data1] = {1, TP_VALUE_NUMBER},
    [DW_FORM_flag] = {1, TP_VALUE_NUMBER},
    [DW_FORM_sdata] = {TP_LAYOUT_SLEB, TP_VALUE_NUMBER},
    [DW_FORM_strp] = {TP_LAYOUT_OFFSET, TP_VALUE_STRING_OFFSET},
    [DW_FORM_udata] = {TP_LAYOUT_ULEB, TP_VALUE_NUMBER},
    [DW_FORM_ref_addr] = {TP_LAYOUT_OFFSET, TP_VALUE_SECTION_REFERENCE},
    [DW_FORM_ref1] = {1, TP_VALUE_UNIT_REFERENCE},
    [DW_FORM_ref2] = {2, TP_VALUE_UNIT_REFERENCE},
    [DW_FORM_ref4] = {4, TP_VALUE_UNIT_REFERENCE},
    [DW_FORM_ref8] = {8, TP_VALUE_UNIT_REFERENCE},
    [DW_FORM_ref_udata] = {TP_LAYOUT_ULEB, TP_VALUE_UNIT_REFERENCE},
    [DW_FORM_indirect] = {TP_LAYOUT_INDIRECT},
    [DW_FORM_sec_offset] = {TP_LAYOUT_OFFSET, TP_VALUE_NUMBER},
    [DW_FORM_exprloc] = {TP_LAYOUT_BLOCK, TP_VALUE_BLOCK},
    [DW_FORM_flag_present] = {0, TP_VALUE_NUMBER},
    [DW_FORM_strx] = {TP_LAYOUT_ULEB, TP_VALUE_STRING_INDEX},
    [DW_FORM_addrx] = {TP_LAYOUT_ULEB, TP_VALUE_ADDRESS_INDEX},
    [DW_FORM_ref_sup4] = {4, TP_VALUE_SUPPLEMENTARY_REFERENCE},
    [DW_FORM_strp_sup] = {TP_LAYOUT_OFFSET, TP_VALUE_SUPPLEMENTARY_STRING},
    [DW_FORM_data16] = {16, TP_VALUE_BLOCK},
    [DW_FORM_line_strp] = {TP_LAYOUT_OFFSET, TP_VALUE_LINE_STRING},
    [DW_FORM_ref_sig8] = {8, TP_VALUE_OTHER},
    [DW_FORM_implicit_const] = {TP_LAYOUT_IMPLICIT, TP_VALUE_NUMBER},
    [DW_FORM_loclistx] = {TP_LAYOUT_ULEB, TP_VALUE_OTHER},
    [DW_FORM_rnglistx] = {TP_LAYOUT_ULEB, TP_VALUE_RANGES_INDEX},
    [DW_FORM_ref_sup8] = {8, TP_VALUE_SUPPLEMENTARY_REFERENCE},
    [DW_FORM_strx1] = {1, TP_VALUE_STRING_INDEX},
    [DW_FORM_strx2] = {2, TP_VALUE_STRING_INDEX},
    [DW_FORM_strx3] = {3, TP_VALUE_STRING_INDEX},
    [DW_FORM_strx4] = {4, TP_VALUE_STRING_INDEX},
    [DW_FORM_addrx1] = {1, TP_VALUE_ADDRESS_INDEX},
    [DW_FORM_addrx2] = {2, TP_VALUE_ADDRESS_INDEX},
    [DW_FORM_addrx3] = {3, TP_VALUE_ADDRESS_INDEX},
    [DW_FORM_addrx4] = {4, TP_VALUE_ADDRESS_INDEX},
};

tp_dwarf_form tp_dwarf_vendor_form(uint64_t code)
{
    enum { LLVM_ADDRX_OFFSET = 0x2001 }; // a form that <dwarf.h> lacks
    switch (code) {
    case LLVM_ADDRX_OFFSET:
        return (tp_dwarf_form){TP_LAYOUT_ULEB_AND_4, TP_VALUE_ADDRESS_INDEX_AND_OFFSET};
    case DW_FORM_GNU_addr_index:
        return tp_dwarf_standard_forms[DW_FORM_addrx];
    case DW_FORM_GNU_str_index:
        return tp_dwarf_standard_forms[DW_FORM_strx];
    case DW_FORM_GNU_ref_alt:
        return (tp_dwarf_form){TP_LAYOUT_OFFSET, TP_VALUE_SUPPLEMENTARY_REFERENCE};
    case DW_FORM_GNU_strp_alt:
        return tp_dwarf_standard_forms[DW_FORM_strp_sup];
    default:
        return (tp_dwarf_form){TP_LAYOUT_UNKNOWN};
    }
}
