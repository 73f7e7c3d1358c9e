// The compiled part of fmt, from its headers, so that what we ship needs no libfmt. Debian has no static one.

// Clang 20 and later reject the compile-time checks of the format strings inside fmt 10.
#define FMT_CONSTEVAL
#include <fmt/format-inl.h>

namespace fmt::detail {

#if FMT_VERSION < 110100  // Later, it is not a template.
template void vformat_to(buffer<char>&, string_view, format_args, locale_ref);
#endif
template thousands_sep_result<char> thousands_sep_impl(locale_ref);
template char decimal_point_impl(locale_ref);

}  // namespace fmt::detail
