// SPDX-License-Identifier: Apache-2.0
// page_style.h - the style sheet of -weblist's page.
#pragma once

// A row is a grid of costs, a number, text and a place. Two-sided routines have three more columns on the left.
#define TP_LISTING_STYLE                                                                                             \
    ":root{color-scheme:light dark;--back:#fff;--text:#1c2128;--faint:#636c76;--rule:#d5dae0;--panel:#f3f5f8;"       \
    "--link:#0b5cc4;--hot:240 110 20;--cool:30 120 230}\n"                                                           \
    "@media(prefers-color-scheme:dark){:root{--back:#14171c;--text:#e2e6eb;--faint:#98a2ae;--rule:#343b45;"          \
    "--panel:#1e232b;--link:#7ab4ff}}\n"                                                                             \
    "body{margin:0;padding:0 16px 40px;background:var(--back);color:var(--text);font:14px/1.45 "                     \
    "system-ui,sans-serif}\n"                                                                                        \
    "h1{font-size:20px;margin:16px 0 4px}h2{font-size:15px;margin:0}h1,h2,header p,.note{overflow-wrap:anywhere}\n"  \
    "p{margin:2px 0}a{color:var(--link);text-decoration:none}a:hover{text-decoration:underline}\n"                   \
    ".legend,header p,th,.head{color:var(--faint)}.legend span{margin-right:1.5em}\n"                                \
    "table{border-collapse:collapse;margin:12px 0}th{font-weight:400}\n"                                             \
    "td,th{padding:1px 8px;text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}\n"                 \
    "td:last-child,th:last-child{text-align:left;white-space:normal;overflow-wrap:anywhere}td "                      \
    "small{color:var(--faint)}\n"                                                                                    \
    "section{margin-top:20px;border:1px solid var(--rule);border-radius:6px}\n"                                      \
    "header{position:sticky;top:0;z-index:1;padding:8px 12px;background:var(--panel);border-radius:6px 6px 0 0;"     \
    "border-bottom:1px solid var(--rule)}header b{color:var(--text)}\n"                                              \
    ".note{margin:8px 12px;padding:4px 10px;border-left:3px solid rgb(var(--hot));background:rgb(var(--hot)/.09)}\n" \
    ".rows{overflow-x:auto;padding:4px 0;font:13px/1.5 ui-monospace,Menlo,Consolas,monospace;"                       \
    "content-visibility:auto;contain-intrinsic-size:auto 600px}\n"                                                   \
    ".rows>div{min-width:90ch}\n"                                                                                    \
    ".row{display:grid;grid-template-columns:10ch 10ch 8ch 3ch minmax(0,1fr) auto;padding-right:12px}\n"             \
    ".two .row{grid-template-columns:10ch 10ch 7ch 11ch 10ch 8ch 3ch minmax(0,1fr) auto}\n"                          \
    ".row>span{text-align:right;white-space:nowrap}.two .row>span:nth-child(4){border-left:1px solid var(--rule);"   \
    "margin-left:1ch}\n"                                                                                             \
    ".row>.number,.row>i,.row>.mark,.call code,.idle code{color:var(--faint)}.number,.mark{user-select:none}\n"      \
    ".row>code{font:inherit;white-space:pre-wrap;overflow-wrap:anywhere;tab-size:4}\n"                               \
    ".row>i{font-style:normal;padding-left:2ch}.row>.mark{text-align:center}\n"                                      \
    "summary{cursor:pointer;list-style:none}summary::-webkit-details-marker{display:none}\n"                         \
    "summary:hover{box-shadow:inset 0 0 0 1px var(--rule)}\n"                                                        \
    "summary .mark::before{content:'\\25b8'}[open]>summary .mark::before{content:'\\25be'}\n"                        \
    "details>div{background:var(--panel);border-block:1px solid var(--rule);padding:2px 0}\n"                        \
    "details>div code{--indent:calc(var(--depth,0)*2ch + 2ch);padding-left:calc(var(--indent) + 7ch)}\n"             \
    ".call b{font-weight:400;color:var(--link)}.block{border-top:1px dashed var(--rule)}\n"                          \
    "code>span{display:inline-block;min-width:7ch;margin:0 var(--indent) 0 calc(-7ch - var(--indent));"              \
    "text-align:right;color:var(--faint)}\n"                                                                         \
    ".less{--hot:var(--cool)}.heat1{background:rgb(var(--hot)/.08)}.heat2{background:rgb(var(--hot)/.17)}"           \
    ".heat3{background:rgb(var(--hot)/.28)}.heat4{background:rgb(var(--hot)/.42)}\n"
